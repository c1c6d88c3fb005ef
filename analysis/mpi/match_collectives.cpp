#include <span>

#include "analysis/mpi/collective_series.hpp"
#include "analysis/mpi/matching.hpp"
#include "analysis/mpi/sorting.hpp"

// The members of an operation meet on one rank, which tells each of them its outcome.

namespace headroom {
namespace {

struct CollectiveMember {
  std::uint64_t operation = 0;  ///< its series above its number
  CallOf posting;
  TraceTime work = 0;  ///< before that call
  TraceTime begin = 0;
  TraceTime end = 0;
  std::uint32_t index = 0;  ///< among the location's collectives
  std::uint32_t members = 0;
  RegionRole role = RegionRole::collective;
  bool is_root = false;
  bool sends = true;
  bool receives = true;
  bool is_blocking = true;
};

struct CollectiveOutcome {
  ObjectIndex location = 0;
  std::uint32_t index = 0;
  bool lacks_partner = false;
  // What it waited for, if `cause` has a location.
  WaitKind kind = WaitKind::other;
  // On an ideal network.
  bool awaits_all = false;
  bool awaits_root = false;
  std::uint32_t joining = 0;  ///< 0 if no member awaits all
  std::uint32_t awaiting = 0;
  CallOf root;
  TraceTime work_of_root = 0;

  CallOf cause;
  TraceTime waits_until = 0;
  std::optional<TraceTime>
      in_step_from;  ///< with all members; counted from the return of its call, so at most 0
};

/// A member is in step with one other.
struct CollectivePairing {
  ObjectIndex location = 0;
  std::uint32_t index = 0;
  ObjectIndex partner = 0;
  bool is_cause = false;
  TraceTime in_step_from = 0;  ///< as in CollectiveOutcome
};

class CollectiveMatcher {
 public:
  CollectiveMatcher(LinkedRun& run, ClockSurvey* clocks)
      : run_(run), clocks_(clocks), outcomes_(run.team.size()), pairings_(run.team.size()) {}

  void match() {
    const std::vector<std::uint64_t> operation_counts = number_collectives(run_);
    std::size_t count = 0;
    for (const LinkedLocation& location : run_.locations) count += location.events.collectives.size();
    std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> rounds(run_.team.rounds_for(count));
    for (std::uint32_t slot = 0; slot < run_.locations.size(); ++slot) {
      std::uint32_t index = 0;
      for (const Collective& collective : run_.locations[slot].events.collectives)
        rounds[collective.number * rounds.size() / operation_counts[collective.communicator]].emplace_back(
            slot, index++);
    }
    Team::Outbox<CollectiveMember> outbox(run_.team.size());
    for (auto& round : rounds) {
      for (const auto& [slot, index] : std::exchange(round, {})) send(run_.locations[slot], index, outbox);
      std::vector<CollectiveMember> members = run_.team.deliver(outbox);
      merge_runs(members, [](const CollectiveMember& member) {
        return std::pair(member.operation, member.posting.location);
      });
      for (auto first = members.begin(), end = first; first != members.end(); first = end) {
        while (end != members.end() && end->operation == first->operation) ++end;
        settle({first, end});
      }
      for (const CollectiveOutcome& outcome : run_.team.deliver(outcomes_)) apply(outcome);
      for (const CollectivePairing& pairing : run_.team.deliver(pairings_)) apply(pairing);
    }
    for (LinkedLocation& location : run_.locations) location.events.collectives = std::vector<Collective>();
  }

 private:
  using Members = std::span<const CollectiveMember>;

  static std::uint64_t operation_of(const Collective& collective) {
    return collective.communicator << 32 | collective.number;
  }

  void send(const LinkedLocation& location, std::uint32_t index,
            Team::Outbox<CollectiveMember>& outbox) const {
    constexpr std::uint32_t operations_in_a_row = 64;
    const Collective& collective = location.events.collectives[index];
    const CallIndex call = collective.posting_call;
    outbox[(collective.communicator + collective.number / operations_in_a_row) % outbox.size()].push_back(
        {operation_of(collective),
         call == no_call ? CallOf{location.index, call, collective.begin} : location.call(call),
         call == no_call ? 0 : location.work_before(call), collective.begin, collective.end, index,
         collective.members, collective.role, collective.is_root, collective.sends, collective.receives,
         call == collective.completing_call});
  }

  /// The one that begins last among those that pass; null if none does.
  static const CollectiveMember* latest_of(Members members, auto passes) {
    const CollectiveMember* latest = nullptr;
    for (const CollectiveMember& member : members) {
      if (passes(member) && (!latest || member.begin > latest->begin)) latest = &member;
    }
    return latest;
  }

  /// What the members of one operation have in common.
  struct Operation {
    RegionRole role;
    const CollectiveMember* latest;
    const CollectiveMember* root;  ///< null unless it has one that is known
    const CollectiveMember* latest_sender;
    TraceTime first_end;
    bool needs_all;  ///< no member can end before the last begins

    explicit Operation(Members members)
        : role(members[0].role),
          latest(latest_of(members, [](const CollectiveMember&) { return true; })),
          root(latest_of(members, [](const CollectiveMember& member) { return member.is_root; })),
          latest_sender(latest_of(members, [](const CollectiveMember& member) { return member.sends; })),
          first_end(std::ranges::min(members, {}, &CollectiveMember::end).end),
          needs_all(role == RegionRole::barrier ||
                    (role == RegionRole::all_to_all &&
                     std::ranges::all_of(members, [](const CollectiveMember& member) {
                       return member.sends && member.receives;
                     }))) {}

    /// The kind of the member's wait, and whom it would wait for; null if for nobody.
    std::pair<WaitKind, const CollectiveMember*> cause_for(const CollectiveMember& member) const {
      using enum RegionRole;
      if (member.is_blocking) {
        if (role == barrier) return {WaitKind::wait_barrier, latest};
        if (role == team_barrier) return {WaitKind::other, latest};
        if (role == all_to_all && latest_sender && first_end >= latest->begin)
          return {WaitKind::wait_nxn, latest};
        if (role == all_to_all) return {WaitKind::wait_nxn, member.receives ? latest_sender : nullptr};
        if (role == from_root && root && member.receives && root->begin > member.begin)
          return {WaitKind::late_broadcast, root};
        if (role == to_root && &member == root) return {WaitKind::early_reduce, latest_sender};
      }
      // Otherwise MPI may or may not wait, so only what was seen counts.
      if (member.end >= latest->begin) return {WaitKind::other, latest};
      return {WaitKind::other, role == from_root && root && member.end >= root->begin ? root : nullptr};
    }
  };

  void settle(Members members) {
    const CollectiveMember& first = members[0];
    const auto series = static_cast<std::uint32_t>(first.operation >> 32);
    const bool is_of_mpi = first.posting.call != no_call;
    const bool is_whole = members.size() == (first.members > 0 ? first.members : run_.series[series].size());
    const bool agree = std::ranges::all_of(
        members, [&](const CollectiveMember& member) { return member.role == first.role; });
    if (is_of_mpi) run_.tally.collective_calls += members.size();
    if (!is_whole || !agree) {
      if (!is_of_mpi) return;
      run_.tally.lone_collective_calls += members.size();
      for (const CollectiveMember& member : members) outcome_of(member).lacks_partner = true;
      return;
    }
    if (members.size() == 1) return;
    const Operation operation(members);
    if (operation.needs_all) compare_clocks(members, operation);
    const auto awaits_all = [&](const CollectiveMember& member) {
      return is_of_mpi && (operation.needs_all || member.end >= operation.latest->begin);
    };
    const auto awaiting = static_cast<std::uint32_t>(std::ranges::count_if(members, awaits_all));
    const bool is_start = first.role == RegionRole::start_or_end &&
                          static_cast<std::uint32_t>(first.operation) == mpi_start_number;
    const bool joins_all =
        is_start || first.role == RegionRole::team_barrier ||
        (first.is_blocking && (first.role == RegionRole::barrier ||
                               (first.role == RegionRole::all_to_all && operation.latest_sender))) ||
        (run_.traits.follows_all_waits && awaiting == members.size());
    for (const CollectiveMember& member : members) {
      CollectiveOutcome& outcome = outcome_of(member);
      outcome.joining = awaiting > 0 ? static_cast<std::uint32_t>(members.size()) : 0;
      outcome.awaiting = awaiting;
      outcome.awaits_all = awaits_all(member);
      const CollectiveMember* const root = operation.root;
      if (first.role == RegionRole::from_root && root && root != &member && !outcome.awaits_all &&
          member.end >= root->begin) {
        outcome.awaits_root = true;
        outcome.root = root->posting;
        outcome.work_of_root = root->work;
      }
      if (joins_all) outcome.in_step_from = operation.first_end - member.end;
      if (first.role == RegionRole::fork) {
        if (root && root != &member) outcome.cause = root->posting;
        continue;
      }
      const auto [kind, cause] = operation.cause_for(member);
      if (is_start || !cause || cause->begin <= member.begin) continue;
      outcome.kind = kind;
      outcome.cause = cause->posting;
      outcome.waits_until = std::min(cause->begin, member.end);
      if (!joins_all && (kind != WaitKind::other || run_.traits.follows_all_waits))
        pairs_.emplace_back(&member, cause);
    }
    join_pairs();
  }

  CollectiveOutcome& outcome_of(const CollectiveMember& member) {
    return outcomes_[run_.owner(member.posting.location)].emplace_back(
        CollectiveOutcome{member.posting.location, member.index});
  }

  /// Each member that waited is in step with its cause, from when the first of all these ends.
  void join_pairs() {
    TraceTime first_end = INT64_MAX;
    for (const auto& [waiter, cause] : pairs_) first_end = std::min({first_end, waiter->end, cause->end});
    for (const auto& [waiter, cause] : pairs_) {
      for (const auto& [one, other] : {std::pair(waiter, cause), std::pair(cause, waiter)})
        pairings_[run_.owner(one->posting.location)].push_back(
            {one->posting.location, one->index, other->posting.location, one == cause, first_end - one->end});
    }
    pairs_.clear();
  }

  void apply(const CollectivePairing& pairing) {
    LinkedLocation& location = run_.own(pairing.location);
    const Collective& collective = location.events.collectives[pairing.index];
    const CallIndex index = pairing.is_cause ? collective.posting_call : collective.completing_call;
    if (index == no_call) return;
    const MpiCall& call = location.events.calls[index];
    location.syncs.push_back(
        {std::max(call.leave + pairing.in_step_from, call.enter), index, pairing.partner});
  }

  void compare_clocks(Members members, const Operation& operation) {
    const auto clock_of = [&](const CollectiveMember& member) {
      return run_.facts[member.posting.location].clock;
    };
    const CollectiveMember& first = members[0];
    for (const CollectiveMember& member : members) {
      if (member.end < operation.latest->begin && clock_of(member) != clock_of(*operation.latest))
        run_.tally.violations += 1;
      if (clocks_ && clock_of(member) != clock_of(first))
        clocks_->add_meeting(clock_of(first), {first.begin, first.end}, clock_of(member),
                             {member.begin, member.end}, member.is_blocking);
    }
  }

  void apply(const CollectiveOutcome& outcome) {
    LinkedLocation& location = run_.own(outcome.location);
    const Collective& collective = location.events.collectives[outcome.index];
    const CallIndex posting = collective.posting_call;
    const CallIndex completing = collective.completing_call;
    if (posting != no_call && completing == no_call) {
      if (outcome.joining > 0) add_steps(location, collective, outcome);
      return;
    }
    if (outcome.lacks_partner) {
      location.lacks_partner[completing] = true;
      return;
    }
    const MpiCall call =
        posting == no_call ? MpiCall{collective.begin, collective.end} : location.events.calls[completing];
    if (outcome.in_step_from) {
      location.syncs.push_back({std::max(call.leave + *outcome.in_step_from, call.enter), completing,
                                SyncPoint::series_bit | static_cast<std::uint32_t>(collective.communicator)});
    }
    if (collective.role == RegionRole::fork) {
      const TraceTime time = std::min(outcome.cause.enter, call.enter);
      if (outcome.cause.location != no_object)
        location.waits.push_back({.enter = time, .leave = time, .cause = outcome.cause});
      location.syncs.push_back({outcome.cause.location != no_object ? time : call.enter, no_call,
                                SyncPoint::series_bit | static_cast<std::uint32_t>(collective.communicator)});
      return;
    }
    const TraceTime length = outcome.waits_until - (posting == completing ? collective.begin : call.enter);
    if (outcome.cause.location != no_object && length > 0)
      location.waits.push_back({call.enter, call.leave, completing, outcome.kind, length, outcome.cause});
    if (outcome.joining > 0) add_steps(location, collective, outcome);
    if (outcome.awaits_root) location.await(completing, outcome.root, outcome.work_of_root);
  }

  static void add_steps(LinkedLocation& location, const Collective& collective,
                        const CollectiveOutcome& outcome) {
    const auto add = [&](CallIndex call, ReplayStep::Kind kind) {
      location.steps.push_back({location.work_before(call),
                                static_cast<std::int64_t>(operation_of(collective)), call, outcome.joining,
                                outcome.awaiting, kind});
    };
    const bool is_blocking = collective.posting_call == collective.completing_call;
    add(collective.posting_call,
        outcome.awaits_all && is_blocking ? ReplayStep::join_and_await_all : ReplayStep::join);
    if (outcome.awaits_all && !is_blocking && collective.completing_call != no_call)
      add(collective.completing_call, ReplayStep::await_all);
  }

  LinkedRun& run_;
  ClockSurvey* clocks_;
  Team::Outbox<CollectiveOutcome> outcomes_;
  Team::Outbox<CollectivePairing> pairings_;
  std::vector<std::pair<const CollectiveMember*, const CollectiveMember*>> pairs_;  ///< of one operation
};

}  // namespace

void match_collectives(LinkedRun& run, ClockSurvey* clocks) { CollectiveMatcher(run, clocks).match(); }

}  // namespace headroom
