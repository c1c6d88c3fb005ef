#include "jobs/record/mpi_process.hpp"

#include <algorithm>

#include "analysis/model/events.hpp"
#include "jobs/probe/mpi_functions.hpp"

namespace headroom::jobs {
namespace {

/// A site's key is its return address, and above that the row of its function.
constexpr int return_address_bits = 52;

const probe::MpiFunction& function_of_site(std::uint64_t key) {
  return probe::mpi_functions[(key >> return_address_bits) % probe::mpi_functions.size()];
}

}  // namespace

MpiProcess::MpiProcess(std::uint32_t pid, const probe::MpiRecord& world, const Settings& settings)
    : sums_{.pid = pid,
            .rank = world.rank(),
            .world_size = static_cast<int>(std::min(world.size(), Communicators::most_members))},
      communicators_(world),
      events_(settings.keeps_all_events ? std::nullopt : std::optional(default_event_bytes(sums_.world_size)),
              settings.wall_offset_ns, settings.sink) {}

std::uint32_t MpiProcess::add_thread(std::uint32_t tid, std::uint32_t log) {
  events_.add_thread(log);
  threads_.push_back({tid, static_cast<std::uint32_t>(threads_.size())});
  return threads_.back().number;
}

inline MpiProcess::SiteOfThread& MpiProcess::site_of(Thread& thread, std::uint64_t key) {
  SiteOfThread& site = thread.sites[key];
  if (!site.is_known) [[unlikely]] {
    site.is_known = true;
    site.sums.site =
        site_of_key_.try_emplace(key, static_cast<std::uint32_t>(site_of_key_.size())).first->second;
  }
  return site;
}

void MpiProcess::end_polls(Thread& thread) {
  thread.polls->is_always_kept = site_of(thread, thread.site_of_polls).events++ < calls_always_kept;
  events_.add_call(thread.number, *std::exchange(thread.polls, std::nullopt));
}

/// Polls that follow each other at once are one event, with the site of the last.
inline void MpiProcess::add_call(Thread& thread, const probe::MpiRecord& record, const TickConverter& clock) {
  constexpr std::uint64_t longest_spin_ns = 250;
  namespace flags = probe::mpi_flags;
  CurrentCall& call = thread.call;
  call.enter_ns = std::max(clock.ns_of(record.enter()), call.mark.leave_ns);
  const std::uint64_t leave_ns = std::max(clock.ns_of(record.leave()), call.enter_ns);
  std::uint64_t event_enter_ns = call.enter_ns;
  if (thread.polls) [[unlikely]] {
    if (record.has(flags::is_poll) && !record.has(flags::is_paused) &&
        call.enter_ns - thread.polls->leave_ns <= longest_spin_ns) {
      event_enter_ns = std::exchange(thread.polls, std::nullopt)->enter_ns;
    } else {
      end_polls(thread);
    }
  }
  const std::uint64_t key = record.size() << return_address_bits | record.site();
  SiteOfThread& site = site_of(thread, key);
  call.site = site.sums.site;
  call.mark = {.leave_ns = leave_ns, .thread = thread.number};
  thread.site = nullptr;
  if (record.has(flags::is_paused)) return;
  thread.site = &site;
  site.sums.calls += 1;
  site.sums.time_ns += leave_ns - call.enter_ns;
  if (record.has(flags::found_nothing)) {
    thread.polls = {event_enter_ns, leave_ns, call.site};
    thread.site_of_polls = key;
    return;
  }
  call.mark = events_.add_call(thread.number,
                               {event_enter_ns, leave_ns, call.site, site.events++ < calls_always_kept});
}

inline void MpiProcess::add_deed(Thread& thread, const probe::MpiRecord& record) {
  using enum probe::MpiRecordKind;
  CurrentCall& current = thread.call;
  std::uint64_t sent_bytes = 0;
  switch (record.kind()) {
    case send:
    case receive:
    case collective:
      sent_bytes = numbers_.add(record, current);
      break;
    case start:
      sent_bytes = numbers_.start(record.request, current);
      break;
    case transfer:
      sent_bytes = record.size();
      break;
    case complete:
      return numbers_.complete(record, current);
    case probed:
      return numbers_.note_probe(record, current);
    case cancel:
      return numbers_.cancel(record.request, current);
    case free_request:
      return numbers_.free_request(record.request, current);
    case members:
      return thread.members.add(record);
    case communicator:
      return communicators_.make(record, std::exchange(thread.members, {}), current.mark.leave_ns);
    case duplicate:
      return communicators_.duplicate(record, current.mark.leave_ns);
    case free_communicator:
      return communicators_.free(record.communicator, current.enter_ns);
    case initialized:
      sums_.span.begin_ns = current.mark.leave_ns;
      return;
    case finalized:
      sums_.span.end_ns = current.enter_ns;
      return;
    default:
      return;
  }
  if (thread.site) thread.site->sums.sent_bytes += sent_bytes;
}

[[gnu::flatten]] void MpiProcess::add(std::uint32_t thread_number, std::span<const probe::MpiRecord> records,
                                      const TickConverter& clock) {
  Thread& thread = threads_[thread_number];
  for (const probe::MpiRecord& record : records) {
    if (record.kind() == probe::MpiRecordKind::call) {
      add_call(thread, record, clock);
    } else {
      add_deed(thread, record);
    }
  }
}

probe::MpiProcessSums MpiProcess::finish(const Locator& locate) {
  const bool is_finalized = sums_.span.end_ns != 0;
  for (Thread& thread : threads_) {
    if (thread.polls) end_polls(thread);
    if (!is_finalized) sums_.span.end_ns = std::max(sums_.span.end_ns, thread.call.mark.leave_ns);
  }
  const MessageNumbers::Totals& totals = numbers_.finish();
  totals.sent_to.for_each(
      [&](std::uint64_t rank, const Traffic& traffic) { sums_.sent_to[static_cast<int>(rank)] = traffic; });
  for (unsigned bits = 0; bits < totals.sizes.size(); ++bits) {
    if (totals.sizes[bits].messages > 0) sums_.sizes[bits] = totals.sizes[bits];
  }
  sums_.unplaced = totals.unplaced;
  sums_.has_too_many_tags = totals.has_too_many_tags;
  sums_.sites.resize(site_of_key_.size());
  for (const auto& [key, site] : site_of_key_)
    sums_.sites[site] = {function_of_site(key).name, locate(key % (std::uint64_t{1} << return_address_bits))};
  const std::vector<KeptEvents::ThreadLog> logs = events_.finish();
  for (const Thread& thread : threads_) {
    const KeptEvents::ThreadLog& log = logs[thread.number];
    probe::MpiThreadSums sums{thread.tid, log.log, log.calls, log.bytes};
    thread.sites.for_each([&](std::uint64_t, const SiteOfThread& site) {
      if (site.sums.calls > 0) sums.sites.push_back(site.sums);
    });
    std::ranges::sort(sums.sites, {}, &probe::MpiSiteSums::site);
    sums_.threads.push_back(std::move(sums));
  }
  return std::move(sums_);
}

}  // namespace headroom::jobs
