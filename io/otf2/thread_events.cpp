#include "io/otf2/thread_events.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"

namespace headroom::otf2 {
namespace {

template <class Map>
const auto& defined(const Map& definitions, std::uint32_t id, const char* kind) {
  const auto found = definitions.find(id);
  if (found == definitions.end())
    throw InputError("An event refers to {} {}, which is not defined", kind, id);
  return found->second;
}

}  // namespace

void ThreadEvents::advance_to(std::uint64_t ticks) {
  constexpr TraceTime farthest = TraceTime{1} << 61;
  const auto time = static_cast<TraceTime>(ticks - definitions_.origin);
  if (time > farthest || time < -farthest) throw InputError("An event has the impossible time {}", ticks);
  now_ = std::max(now_, time);
}

void ThreadEvents::note_use_since_last_region() {
  if (!std::exchange(has_begun_, true)) events_.begin = now_;
  const TraceTime since = std::exchange(events_.end, now_);
  // Between MPI calls a thread works, whether its functions are instrumented or not.
  const bool is_useful = stack_.empty() ? !events_.calls.empty() && !is_worker_ : stack_.back().is_useful;
  if (!is_useful || since == now_) return;
  if (!events_.useful.empty() && events_.useful.back().end == since) {
    events_.useful.back().end = now_;
  } else {
    events_.useful.push_back({since, now_});
  }
}

void ThreadEvents::enter(std::uint32_t region_id) {
  auto& [recent_id, region] = recent_regions_[region_id % recent_regions_.size()];
  if (recent_id != region_id + std::uint64_t{1})
    region = defined(definitions_.region_of_id, region_id, "region");
  recent_id = region_id + std::uint64_t{1};
  note_use_since_last_region();
  const RegionRole role = definitions_.regions[region].role;
  // The site of a call is the region that makes it. All that it runs in turn belongs to the call.
  const CallSiteId site = stack_.empty() ? 0 : stack_.back().region + 1;
  stack_.push_back({region, now_, call_depth_ == 0 && role <= RegionRole::openmp});
  if (call_depth_ > 0) return;
  if (role < RegionRole::local) return events_.regions.push_back({now_, region, true});
  if (events_.calls.size() == no_call)
    throw InputError("It passes the limit of {} MPI calls in a thread", no_call);
  events_.calls.push_back({now_, now_, site, region});
  call_depth_ = stack_.size();
  auto*& total = recent_totals_[(31 * site + region) % recent_totals_.size()];
  if (!total || total->first != std::pair(region, site))
    total = &*events_.totals.try_emplace({region, site}).first;
  call_total_ = &total->second;
}

void ThreadEvents::enter_context(std::uint32_t context) {
  enter(defined(definitions_.region_id_of_context, context, "calling context"));
}

void ThreadEvents::leave() {
  if (stack_.empty()) return;
  note_use_since_last_region();
  const OpenRegion open = stack_.back();
  if (call_depth_ == stack_.size()) {
    events_.calls.back().leave = now_;
    call_total_->calls += 1;
    call_total_->time += now_ - open.enter;
    call_depth_ = 0;
  } else if (call_depth_ == 0) {
    events_.regions.push_back({now_, open.region, false});
    if (definitions_.regions[open.region].is_barrier && !teams_.empty())
      add_team_operation(RegionRole::team_barrier, open.enter, false);
  }
  stack_.pop_back();
}

const ThreadEvents::Peers& ThreadEvents::peers_of(std::uint32_t communicator) {
  if (const auto known = peers_.find(communicator); known != peers_.end()) return known->second;
  const std::vector<std::uint32_t>& ids =
      defined(definitions_.groups_of_communicator, communicator, "communicator");
  const Definitions::Group* group = &defined(definitions_.groups, ids.front(), "group");
  std::size_t members = group->members.size();
  if (ids.size() == 2) {
    const Definitions::Group& other = defined(definitions_.groups, ids.back(), "group");
    members += other.members.size();
    if (std::ranges::count(group->members, first_of_task_) > 0) group = &other;
  }
  if (group->is_self) return peers_[communicator] = {{&first_of_task_, 1}, 1};
  return peers_[communicator] = {group->counts_world_ranks ? definitions_.world : group->members,
                                 static_cast<std::uint32_t>(members), ids.size() == 2};
}

MessageEnd ThreadEvents::message(std::uint32_t peer, std::uint32_t communicator, std::uint32_t tag,
                                 std::uint64_t bytes) {
  const std::span<const ObjectIndex> peers = peers_of(communicator).by_rank;
  if (peer >= peers.size() || peers[peer] == no_object)
    throw InputError("A message names rank {} of communicator {}, which has no such member", peer,
                     communicator);
  if (bytes > INT64_MAX) throw InputError("A message has the impossible size {}", bytes);
  return {now_,        static_cast<std::int64_t>(bytes), communicator,
          peers[peer], static_cast<std::int32_t>(tag),   open_call(),
          open_call()};
}

void ThreadEvents::send(std::uint32_t receiver, std::uint32_t communicator, std::uint32_t tag,
                        std::uint64_t bytes, std::optional<std::uint64_t> request) {
  MessageEnd& end = events_.sends.emplace_back(message(receiver, communicator, tag, bytes));
  add_sent_bytes(bytes);
  if (!request) return;
  end.completing_call = no_call;
  requests_[*request] = {events_.sends.size() - 1};
}

void ThreadEvents::complete_send(std::uint64_t request) {
  const auto open = requests_.extract(request);
  if (open && open.mapped().send != SIZE_MAX) events_.sends[open.mapped().send].completing_call = open_call();
}

void ThreadEvents::post_receive(std::uint64_t request) {
  requests_[request] = {.posted = now_, .call = open_call()};
}

void ThreadEvents::receive(std::uint32_t sender, std::uint32_t communicator, std::uint32_t tag,
                           std::uint64_t bytes, std::optional<std::uint64_t> request) {
  MessageEnd& end = events_.receives.emplace_back(message(sender, communicator, tag, bytes));
  if (call_depth_ > 0) end.order = events_.calls.back().enter;
  if (!request) return;
  // Another thread may have posted it.
  const auto open = requests_.extract(*request);
  end.posting_call = open ? open.mapped().call : no_call;
  if (end.posting_call != no_call) end.order = open.mapped().posted;
}

void ThreadEvents::cancel(std::uint64_t request) {
  const auto open = requests_.extract(request);
  if (open && open.mapped().send != SIZE_MAX) events_.sends[open.mapped().send].peer = no_object;
}

void ThreadEvents::end_collective(std::uint32_t communicator, std::uint32_t root, std::uint64_t sent_bytes,
                                  std::uint64_t received_bytes) {
  if (call_depth_ == 0) return;
  add_sent_bytes(sent_bytes);
  const MpiCall& call = events_.calls.back();
  const Definitions::Region& region = definitions_.regions[call.region];
  const Peers& peers = peers_of(communicator);
  // Of the calls that make communicators, these are not made by all members of the one that the record names.
  if (peers.members < 2 || region.name.ends_with("_group") || region.name.starts_with("MPI_Intercomm"))
    return;
  events_.collectives.push_back(
      {.begin = std::max(collective_begin_, call.enter),
       .end = now_,
       .communicator = communicator,
       .members = peers.members,
       .posting_call = open_call(),
       .completing_call = open_call(),
       .role = region.role < RegionRole::barrier || peers.is_between_groups ? RegionRole::collective
                                                                            : region.role,
       .is_root = root < peers.by_rank.size() && peers.by_rank[root] == first_of_task_,
       .sends = sent_bytes > 0,
       .receives = received_bytes > 0});
}

void ThreadEvents::add_sent_bytes(std::uint64_t bytes) {
  if (call_depth_ > 0) call_total_->sent_bytes += bytes;
}

void ThreadEvents::begin_team(std::uint32_t team) {
  teams_.push_back(team);
  add_team_operation(RegionRole::fork, fork_time_.value_or(now_), fork_time_.has_value());
  is_worker_ = is_worker_ || !fork_time_;
  fork_time_.reset();
}

void ThreadEvents::end_team() {
  if (!teams_.empty()) teams_.pop_back();
}

void ThreadEvents::add_team_operation(RegionRole role, TraceTime begin, bool is_root) {
  const std::uint32_t members = peers_of(teams_.back()).members;
  if (members > 1)
    events_.collectives.push_back({.begin = begin,
                                   .end = now_,
                                   .communicator = teams_.back(),
                                   .members = members,
                                   .role = role,
                                   .is_root = is_root});
}

void ThreadEvents::read_counter(bool is_cycles, std::uint64_t total) {
  const std::uint64_t before = std::exchange(counter_totals_[is_cycles], total);
  std::vector<CounterReading>& readings = is_cycles ? events_.cycles : events_.instructions;
  readings.push_back(
      {now_, readings.empty() || total < before ? 0 : static_cast<std::int64_t>(total - before)});
}

void ThreadEvents::expect(double factor) {
  const auto grow = [&](auto&... lists) {
    (lists.reserve(static_cast<std::size_t>(factor * as_real(lists.size()))), ...);
  };
  grow(events_.regions, events_.calls, events_.sends, events_.receives, events_.collectives, events_.useful,
       events_.instructions, events_.cycles);
}

LocationEvents ThreadEvents::finish() && {
  if (call_depth_ > 0) {
    stack_.resize(call_depth_);
    leave();
  }
  std::erase_if(events_.sends, [](const MessageEnd& send) { return send.peer == no_object; });
  // Scalasca has a call path for that time only if the trace marks the program as a whole.
  events_.works_outside_regions = has_program && !is_worker_;
  return std::move(events_);
}

}  // namespace headroom::otf2
