#include "analysis/mpi/matching.hpp"

#include <malloc.h>

#include <tuple>

#include "analysis/mpi/sorting.hpp"

namespace headroom {
namespace {

/// Nothing tells what a one-sided call waits for. Nor is that known of a call that completes such a request,
/// or a non-blocking collective that has no events.
void mark_untraceable_calls(const LinkedRun& run, LinkedLocation& location) {
  using enum RegionRole;
  const LocationEvents& events = location.events;
  if (std::ranges::none_of(events.totals, [&](const auto& total) {
        return run.regions[total.first.first].role == untraceable;
      }))
    return;
  for (CallIndex call = 0; call < events.calls.size(); ++call) {
    const RegionRole role = run.role(location, call);
    location.lacks_partner[call] = role == untraceable || role == wait_for_one || role == wait_for_several;
  }
  const auto clear = [&](const auto& ends) {
    for (const auto& end : ends) {
      if (end.completing_call != no_call) location.lacks_partner[end.completing_call] = false;
    }
  };
  clear(events.sends);
  clear(events.receives);
  clear(events.collectives);
}

void prepare_calls(const LinkedRun& run, LinkedLocation& location) {
  const LocationEvents& events = location.events;
  location.lacks_partner.resize(events.calls.size());
  mark_untraceable_calls(run, location);
  location.removed_before.reserve(events.calls.size());
  TraceTime removed = 0;
  for (const MpiCall& call : events.calls) {
    location.removed_before.push_back(removed);
    if (run.regions[call.region].role != RegionRole::file_access) removed += call.leave - call.enter;
  }
  location.all_removed = removed;
  // Room that stays unused costs no memory.
  const std::size_t most = events.sends.size() + events.receives.size() + 2 * events.collectives.size() + 4;
  location.steps.reserve(most);
  location.waits.reserve(most);
  location.syncs.reserve(2 * most);
}

/// Of the waits in one call, the longest counts, and a late sender if that is about as long: a partner posts
/// its receives and its sends together. By the classic rules, a late sender comes before all others.
void keep_one_wait_a_call(std::vector<Wait>& waits, bool is_classic) {
  merge_runs(waits, [](const Wait& wait) { return std::pair(wait.enter, wait.call); });
  const auto rank_of = [&](const Wait& wait) {
    const TraceTime bonus = wait.kind == WaitKind::late_sender ? wait.length / 8 : 0;
    return std::tuple(is_classic ? wait.kind : WaitKind::other, -wait.length - bonus, wait.kind,
                      -wait.cause.enter, wait.cause.location, wait.cause.call);
  };
  std::size_t kept = 0;
  for (const Wait& wait : waits) {
    if (kept == 0 || wait.call == no_call || wait.call != waits[kept - 1].call) {
      waits[kept++] = wait;
    } else if (rank_of(wait) < rank_of(waits[kept - 1])) {
      waits[kept - 1] = wait;
    }
  }
  waits.resize(kept);
}

/// A message that caused a wait brings its two ends into step when the first of the two calls returns. A
/// sender that waited is in step only when it returns itself.
void add_syncs_of_messages(LinkedRun& run) {
  struct AddressedSync {
    ObjectIndex location = 0;
    SyncPoint sync;
  };
  struct Notice {
    CallOf cause;
    TraceTime leave = 0;  ///< these three are of the call that waited
    ObjectIndex location = 0;
    CallIndex call = 0;
    WaitKind kind = WaitKind::late_sender;
  };
  std::size_t most_waits = 0;
  for (const LinkedLocation& location : run.locations) most_waits += location.waits.size();
  const std::size_t rounds = run.team.rounds_for(most_waits);
  Team::Outbox<Notice> notices(run.team.size());
  Team::Outbox<AddressedSync> answers(run.team.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (const LinkedLocation& location : run.locations) {
      for (auto [index, end] = share_of_round(location.waits.size(), round, rounds); index < end; ++index) {
        const Wait& wait = location.waits[index];
        if (wait.is_of_message())
          notices[run.owner(wait.cause.location)].push_back(
              {wait.cause, wait.leave, location.index, wait.call, wait.kind});
      }
    }
    for (const auto& [cause, leave, waiter, call, kind] : run.team.deliver(notices)) {
      LinkedLocation& location = run.own(cause.location);
      const TraceTime first_leave = std::min(location.events.calls[cause.call].leave, leave);
      location.syncs.push_back({std::max(first_leave, cause.enter), cause.call, waiter});
      answers[run.owner(waiter)].push_back(
          {waiter, {kind == WaitKind::late_sender ? first_leave : leave, call, cause.location}});
    }
    for (const auto& [location, sync] : run.team.deliver(answers)) run.own(location).syncs.push_back(sync);
  }
}

}  // namespace

void return_free_memory() { ::malloc_trim(0); }

void match_events(LinkedRun& run, ClockSurvey* clocks) {
  run.slots.resize(run.facts.size());
  for (std::uint32_t slot = 0; slot < run.locations.size(); ++slot) {
    run.slots[run.locations[slot].index] = slot;
    prepare_calls(run, run.locations[slot]);
  }
  match_messages(run, clocks);
  return_free_memory();
  match_collectives(run, clocks);
  run.tally = run.team.sum(run.tally);
  for (LinkedLocation& location : run.locations) location.removed_before = std::vector<TraceTime>();
  return_free_memory();
  for (LinkedLocation& location : run.locations) {
    keep_one_wait_a_call(location.waits, !run.traits.follows_all_waits);
    merge_runs(location.steps,
               [](const ReplayStep& step) { return std::uint64_t{step.call} << 8 | step.kind; });
  }
  add_syncs_of_messages(run);
  for (LinkedLocation& location : run.locations)
    merge_runs(location.syncs, [](const SyncPoint& sync) { return sync.time; });
}

}  // namespace headroom
