#include "jobs/probe/teams.hpp"

#include <algorithm>
#include <utility>

#include "jobs/probe/code_map.hpp"
#include "jobs/probe/scratch.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

constexpr std::uint16_t no_channel = UINT16_MAX;

struct TeamClock {
  std::uint64_t latest_ns = 0;
  std::uint64_t forked_ns = 0;
  std::uint64_t lock_wait_begin_ns = 0;  ///< 0 outside such a wait
  std::uint64_t hurried_tick_ns = 0;     ///< the kernel's tick in which the thread hurries; else 0
  // The waits for locks and tasks since it last asked whether to hurry.
  std::uint64_t batch_begin_ns = 0;
  std::uint64_t batch_waited_ns = 0;
  unsigned batch_waits = 0;
};
constinit thread_local TeamClock team_clock;

/// Only differences count. Around a fork or join, loads from other cores are under way, and a clock that
/// waits for them doubles the probe's cost. It never goes back within a thread.
std::uint64_t team_time_ns() {
  return team_clock.latest_ns = std::max(team_clock.latest_ns, quick_ns(*control));
}

/// For a thread that hurries, time stands still until the kernel's next tick, and then all of it goes to
/// whatever the thread was doing. That samples short waits, and misses no long one.
std::uint64_t hurried_time_ns() {
  if (team_clock.hurried_tick_ns != 0 && clock_ns(CLOCK_MONOTONIC_COARSE) == team_clock.hurried_tick_ns)
    return team_clock.latest_ns;
  team_clock.hurried_tick_ns = 0;
  return team_time_ns();
}

/// A thread hurries when its waits are too frequent and too short to be worth two readings of the clock.
void note_wait(std::uint64_t waited_ns) {
  constexpr std::uint64_t batch = 32;
  constexpr std::uint64_t short_gap_ns = 4'000;
  constexpr std::uint64_t short_wait_ns = 250;
  team_clock.batch_waited_ns += waited_ns;
  if (++team_clock.batch_waits < batch) return;
  if (team_clock.latest_ns - team_clock.batch_begin_ns < batch * short_gap_ns &&
      team_clock.batch_waited_ns < batch * short_wait_ns)
    team_clock.hurried_tick_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
  team_clock.batch_begin_ns = team_clock.latest_ns;
  team_clock.batch_waited_ns = team_clock.batch_waits = 0;
}

Phase& phase_of(const Membership& member) { return member.phases[member.phase % 2]; }

void add_to_region(TallyKind kind, std::uint16_t detail, std::uint64_t place, std::uint64_t duration_ns) {
  add_to_tally({.kind = kind, .detail = detail, .subject = membership.instance.region, .place = place},
               duration_ns);
}

void begin_phase(std::uint64_t time_ns) {
  phase_of(membership) = {.number = membership.phase, .begin_ns = time_ns};
  membership.since_ns = time_ns;
  membership.doing = Doing::work;
  if (membership.is_crowded) membership.cpu_since_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  team_clock.hurried_tick_ns = 0;
}

/// Books the time since the last change to what the thread is doing.
void book_time(std::uint64_t time_ns) {
  const std::uint64_t duration_ns = time_ns - std::exchange(membership.since_ns, time_ns);
  if (duration_ns == 0) return;
  if (membership.is_crowded) {
    const std::uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const std::uint64_t used_ns = cpu_ns - std::exchange(membership.cpu_since_ns, cpu_ns);
    if (membership.doing == Doing::work) phase_of(membership).nested.cpu_ns += std::min(used_ns, duration_ns);
  }
  if (membership.doing == Doing::work) {
    phase_of(membership).work_ns += duration_ns;
    if (!membership.instance.is_nested())
      add_to_region(TallyKind::work, membership.team_size, 0, duration_ns);
    return;
  }
  membership.waited_ns += duration_ns;
  if (membership.doing == Doing::task_wait) note_wait(duration_ns);
}

/// Reading the other threads' times costs the leader a cache miss each. So a short phase is read only if it
/// holds a point of a regular grid, and stands for all the time between two points. 0 if it is not read.
double phase_weight(std::uint64_t begin_ns, std::uint64_t end_ns) {
  constexpr unsigned phases_always_read = 1000;
  static constinit thread_local unsigned phases_read = 0;
  const std::uint64_t grid_ns = std::uint64_t{200'003} * membership.team_size;
  if (end_ns - begin_ns >= grid_ns) return 1;
  if (phases_read < phases_always_read) {
    ++phases_read;
    return 1;
  }
  if (begin_ns / grid_ns == end_ns / grid_ns) return 0;
  return static_cast<double>(grid_ns) / static_cast<double>(end_ns - begin_ns);
}

std::uint64_t weighted(std::uint64_t ns, double weight) {
  return static_cast<std::uint64_t>(static_cast<double>(ns) * weight);
}

/// What a whole team did between two barriers.
struct TeamPhase {
  std::uint64_t work_ns = 0;
  NestedWork nested;
  std::uint64_t forkers = 0;            ///< its threads that led nested teams
  std::uint64_t longest_ns = 0;         ///< of the threads' paths
  std::uint64_t longest_locked_ns = 0;  ///< the same with their waits for locks
  std::uint64_t lock_ns = 0;

  void add(const Phase& phase) {
    work_ns += phase.work_ns;
    lock_ns += phase.lock_ns;
    nested += phase.nested;
    forkers += phase.nested.work_ns > 0 ? 1 : 0;
    longest_ns = std::max(longest_ns, phase.path_ns());
    longest_locked_ns = std::max(longest_locked_ns, phase.path_ns() + phase.lock_ns);
  }

  /// The nested teams' work, spread evenly over their threads or over this team's, whichever are more. More
  /// threads than CPUs do not make it faster.
  std::uint64_t nested_ideal_ns(std::uint64_t size, std::uint64_t cpus) const {
    if (forkers == 0) return 0;
    const std::uint64_t spread_ns = std::min(nested.ideal_ns / forkers, nested.work_ns / size);
    return std::min(std::max(spread_ns, nested.cpu_ns / cpus), longest_ns - work_ns / size);
  }

  /// Work that is unequal only because some threads wait for locks is not imbalance.
  std::uint64_t imbalance_ns(std::uint64_t size, std::uint64_t ideal_ns) const {
    const std::uint64_t path_ns = std::min(longest_ns, longest_locked_ns - lock_ns / size);
    return path_ns - std::min(ideal_ns, path_ns);
  }
};

/// After a cancellation, a thread's phase can be that of an earlier barrier or instance.
bool is_current(const Phase& phase) {
  return phase.number == membership.phase && phase.begin_ns >= membership.begin_ns;
}

/// Tallies for how long each number of threads worked; `begins` and `ends` are sorted.
void add_usage(std::span<const std::uint64_t> begins, std::span<const std::uint64_t> ends,
               std::uint64_t end_ns, double weight) {
  std::uint64_t time_ns = membership.phase_begin_ns;
  for (std::size_t begun = 0, ended = 0; time_ns < end_ns;) {
    const bool begins_next = begun < begins.size() && begins[begun] <= ends[ended];
    const std::uint64_t next_ns = begins_next ? begins[begun] : ended < ends.size() ? ends[ended] : end_ns;
    if (next_ns > time_ns)
      add_to_region(TallyKind::usage, 0, begun - ended, weighted(next_ns - time_ns, weight));
    time_ns = next_ns;
    ++(begins_next ? begun : ended);
  }
}

void review_nested_phase() {
  const std::uint64_t size = membership.team_size;
  TeamPhase team;
  for (const auto& seat :
       std::span(scratch_of(*this_thread.channel).seats).subspan(membership.instance.first_seat, size)) {
    if (const Phase phase = seat[membership.phase % 2]; is_current(phase)) team.add(phase);
  }
  const std::uint64_t ideal_ns = team.work_ns / size + team.nested_ideal_ns(size, UINT64_MAX);
  const std::uint64_t path_ns = ideal_ns + team.imbalance_ns(size, ideal_ns);
  membership.outer_phase->nested +=
      {team.work_ns + team.nested.work_ns, ideal_ns, path_ns, team.nested.cpu_ns};
  membership.outer_phase->lock_ns += team.longest_locked_ns - path_ns;
}

/// For the leader, when all have passed a barrier. A thread's stretches of work in the phase count as one.
bool review_phase(std::uint64_t end_ns) {
  if (membership.instance.is_nested()) return review_nested_phase(), true;
  Scratch& scratch = scratch_of(*this_thread.channel);
  const bool has_nested_teams = std::exchange(scratch.has_nested_teams[membership.phase % 2], false);
  const double weight = has_nested_teams ? 1 : phase_weight(membership.phase_begin_ns, end_ns);
  const std::uint16_t size = membership.team_size;
  if (weight == 0 || size > Scratch::largest_team) return false;
  const std::span<Channel> channels = control->channels(control->channel_count);
  std::size_t count = 0;
  TeamPhase team;
  for (const std::uint16_t channel : std::span(scratch.team).first(size)) {
    if (channel >= channels.size()) continue;
    const Phase phase = scratch_of(channels[channel]).phases[membership.phase % 2];
    if (!is_current(phase)) continue;
    const std::uint64_t begin_ns = std::clamp(phase.begin_ns, membership.phase_begin_ns, end_ns);
    scratch.work_begins_ns[count] = begin_ns;
    scratch.work_ends_ns[count++] = std::min(begin_ns + phase.path_ns(), end_ns);
    team.add(phase);
  }
  const std::span begins = std::span(scratch.work_begins_ns).first(count);
  const std::span ends = std::span(scratch.work_ends_ns).first(count);
  std::ranges::sort(begins);
  std::ranges::sort(ends);
  add_usage(begins, ends, end_ns, weight);
  const std::uint64_t nested_ns = team.nested_ideal_ns(size, std::max<std::uint64_t>(control->cpus, size));
  if (nested_ns > 0) add_to_region(TallyKind::work, size, 0, nested_ns * size);
  const std::uint64_t ideal_ns = team.work_ns / size + nested_ns;
  const std::uint64_t imbalance_ns = team.imbalance_ns(size, ideal_ns);
  add_to_region(TallyKind::imbalance, 0, 0, weighted(imbalance_ns, weight));
  if (team.lock_ns > 0)
    add_to_region(TallyKind::lock, 0, 0, weighted(team.longest_locked_ns - ideal_ns - imbalance_ns, weight));
  return true;
}

/// Where the thread writes its times for the leader; null if there is no room.
Phase* take_seat(const Instance& instance, unsigned thread_number, unsigned team_size) {
  Scratch& leaders = scratch_of(*instance.leader);
  Channel* channel = this_thread.channel;
  if (instance.is_nested()) {
    const bool fits = channel && instance.first_seat + team_size <= leaders.seats.size();
    return fits ? leaders.seats[instance.first_seat + thread_number].data() : nullptr;
  }
  if (thread_number < Scratch::largest_team) {
    const auto index =
        channel ? static_cast<std::uint16_t>(channel - control->channels(0).data()) : no_channel;
    // Teams seldom change, and reading leaves the cache line shared.
    if (std::uint16_t& entry = leaders.team[thread_number]; entry != index) entry = index;
  }
  return channel ? scratch_of(*channel).phases.data() : nullptr;
}

/// The leader of a nested team reports to the team around it.
void link_to_outer_team(const Membership& outer) {
  membership.outer_phase = &phase_of(outer);
  membership.taken_seats = static_cast<std::uint16_t>(membership.instance.first_seat + membership.team_size);
  if (!outer.instance.is_nested())
    scratch_of(*outer.instance.leader).has_nested_teams[outer.phase % 2] = true;
}

/// Returns the region's duration.
std::uint64_t finish_region() {
  const std::uint64_t end_ns = team_time_ns();
  const std::uint64_t duration_ns = end_ns - membership.begin_ns;
  if (!membership.instance.is_nested())
    add_to_region(TallyKind::instances, membership.team_size, duration_bin(duration_ns), duration_ns);
  if (membership.phases) {
    book_time(end_ns);
    review_phase(end_ns);
  } else {
    add_to_region(TallyKind::work, 1, 0, duration_ns);
    add_to_region(TallyKind::usage, 0, 1, duration_ns);
  }
  return duration_ns;
}

}  // namespace

Instance begin_region(std::uint64_t region) {
  const std::uint64_t outer_threads =
      std::uint64_t{membership.instance.outer_threads} * std::max<unsigned>(membership.team_size, 1);
  Instance instance{
      .region = region,
      .leader = this_thread.channel,
      .outer_threads = static_cast<std::uint32_t>(std::min<std::uint64_t>(outer_threads, UINT32_MAX)),
      .first_seat = membership.taken_seats};
  instance.is_measured =
      region != 0 && membership.depth < deepest_membership &&
      (instance.is_nested() ? membership.phases && membership.team_size <= Scratch::largest_team
                            : is_collecting());
  if (!instance.is_measured) return instance;
  if (!instance.is_nested()) show_code(region);
  team_clock.forked_ns = team_time_ns();
  return instance;
}

void end_region() {
  if (membership.plain_regions > 0) {
    --membership.plain_regions;
    return;
  }
  const std::uint64_t duration_ns = membership.instance.is_measured ? finish_region() : 0;
  if (membership.depth <= 1) return leave_all_teams();
  membership = scratch_of(*this_thread.channel).outer_memberships[membership.depth - 2U];
  (membership.phases ? membership.since_ns : membership.begin_ns) += duration_ns;
  if (membership.is_crowded) membership.cpu_since_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void join_team(const Instance& instance, Runtime runtime, unsigned thread_number, unsigned team_size) {
  const bool is_leader = thread_number == 0;
  const Membership* outer = nullptr;
  if (is_leader && membership.depth > 0) {
    if (team_size == 1 || membership.depth >= deepest_membership || !this_thread.channel) {
      ++membership.plain_regions;
      return;
    }
    if (instance.is_measured && membership.phases) book_time(team_clock.forked_ns);
    outer = &(scratch_of(*this_thread.channel).outer_memberships[membership.depth - 1U] = membership);
  }
  membership = {.instance = instance,
                .runtime = runtime,
                .is_leader = is_leader,
                .team_size = static_cast<std::uint16_t>(team_size),
                .depth = static_cast<std::uint16_t>(outer ? outer->depth + 1 : 1),
                .begin_ns = team_clock.forked_ns,
                .phase_begin_ns = team_clock.forked_ns};
  if (!instance.is_measured || team_size == 1) return;
  membership.phases = take_seat(instance, thread_number, team_size);
  membership.instance.is_measured = membership.phases != nullptr;
  if (!membership.phases) return;
  if (instance.is_nested()) {
    membership.is_crowded = std::uint64_t{instance.outer_threads} * team_size > control->cpus;
    if (outer) link_to_outer_team(*outer);
  }
  begin_phase(team_time_ns());
}

void leave_all_teams() { membership = {}; }

void turn_to(Doing next) {
  if (next == membership.doing) return;
  const bool is_barrier = next == Doing::barrier_wait || membership.doing == Doing::barrier_wait;
  book_time(is_barrier ? team_time_ns() : hurried_time_ns());
  membership.doing = next;
}

void enter_barrier() {
  turn_to(Doing::barrier_wait);
  membership.waited_ns = 0;
}

void leave_barrier(std::uint64_t return_address) {
  const std::uint64_t time_ns = team_time_ns();
  if (!membership.instance.is_nested())
    add_to_region(TallyKind::barrier, membership.team_size, return_address,
                  membership.waited_ns + time_ns - membership.since_ns);
  const bool took_time = membership.is_leader && review_phase(time_ns);
  ++membership.phase;
  membership.phase_begin_ns = time_ns;
  begin_phase(took_time ? team_time_ns() : time_ns);
}

bool hurries() { return team_clock.hurried_tick_ns != 0; }

void begin_lock_wait() {
  team_clock.lock_wait_begin_ns =
      membership.phases && membership.doing == Doing::work ? hurried_time_ns() : 0;
}

void end_lock_wait() {
  const std::uint64_t begin_ns = std::exchange(team_clock.lock_wait_begin_ns, 0);
  if (begin_ns == 0 || !membership.phases || begin_ns < membership.since_ns) return;
  const std::uint64_t duration_ns = hurried_time_ns() - begin_ns;
  if (duration_ns == 0) return;
  phase_of(membership).lock_ns += duration_ns;
  membership.since_ns += duration_ns;
  note_wait(duration_ns);
}

}  // namespace headroom::probe
