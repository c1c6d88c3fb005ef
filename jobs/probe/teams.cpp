#include "jobs/probe/teams.hpp"

#include <algorithm>

#include "jobs/probe/scratch.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

constexpr std::uint16_t no_channel = UINT16_MAX;

/// Only differences count. Around a fork or join, loads from other cores are under way, and a clock that
/// waits for them doubles the probe's cost. It never goes back within a thread.
std::uint64_t team_time_ns() {
  static constinit thread_local std::uint64_t latest_ns = 0;
  const std::uint64_t tick_length = control->tick_length;
  return latest_ns = std::max(latest_ns, tick_length != 0 ? ns_of_ticks(ticks(), tick_length) : now_ns());
}

Phase& phase_in(Channel& channel) { return scratch_of(channel).phases[membership.phase % 2]; }

void add_to_region(TallyKind kind, std::uint16_t detail, std::uint64_t place, std::uint64_t duration_ns) {
  add_to_tally({.kind = kind, .detail = detail, .subject = membership.instance.region, .place = place},
               duration_ns);
}

void begin_phase(std::uint64_t time_ns) {
  phase_in(*this_thread.channel) = {.number = membership.phase, .begin_ns = time_ns};
  membership.since_ns = time_ns;
  membership.is_working = true;
}

/// From working to waiting, or back.
void change_state(std::uint64_t time_ns) {
  const std::uint64_t duration_ns = time_ns - membership.since_ns;
  membership.since_ns = time_ns;
  membership.is_working = !membership.is_working;
  if (membership.is_working) {
    membership.waited_ns += duration_ns;
  } else {
    phase_in(*this_thread.channel).work_ns += duration_ns;
    add_to_region(TallyKind::work, membership.team_size, 0, duration_ns);
  }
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

/// For the leader, when all have passed a barrier. A thread's stretches of work in the phase count as one.
bool review_phase(std::uint64_t end_ns) {
  const double weight = phase_weight(membership.phase_begin_ns, end_ns);
  if (weight == 0 || membership.team_size > Scratch::largest_team) return false;
  Scratch& scratch = scratch_of(*this_thread.channel);
  const std::span<Channel> channels = control->channels(control->channel_count);
  std::size_t count = 0;
  std::uint64_t sum_ns = 0;
  std::uint64_t longest_ns = 0;
  for (const std::uint16_t channel : std::span(scratch.team).first(membership.team_size)) {
    if (channel >= channels.size()) continue;
    const Phase phase = phase_in(channels[channel]);
    // After a cancellation, it can be that of an earlier phase or instance.
    if (phase.number != membership.phase || phase.begin_ns < membership.instance.begin_ns) continue;
    const std::uint64_t begin_ns = std::clamp(phase.begin_ns, membership.phase_begin_ns, end_ns);
    scratch.work_begins_ns[count] = begin_ns;
    scratch.work_ends_ns[count++] = std::min(begin_ns + phase.work_ns, end_ns);
    sum_ns += phase.work_ns;
    longest_ns = std::max(longest_ns, phase.work_ns);
  }
  const std::span begins = std::span(scratch.work_begins_ns).first(count);
  const std::span ends = std::span(scratch.work_ends_ns).first(count);
  std::ranges::sort(begins);
  std::ranges::sort(ends);
  add_usage(begins, ends, end_ns, weight);
  add_to_region(TallyKind::imbalance, 0, 0, weighted(longest_ns - sum_ns / membership.team_size, weight));
  return true;
}

}  // namespace

Instance begin_region(std::uint64_t region) {
  if (!is_collecting()) return {};
  show_code(region, true);
  return {region, team_time_ns(), this_thread.channel};
}

void end_region() {
  if (membership.instance.region != 0) {
    const std::uint64_t end_ns = team_time_ns();
    if (membership.is_working) change_state(end_ns);
    const std::uint64_t duration_ns = end_ns - membership.instance.begin_ns;
    add_to_region(TallyKind::instances, membership.team_size, duration_bin(duration_ns), duration_ns);
    review_phase(end_ns);
  }
  leave_team();
}

void join_team(const Instance& instance, Runtime runtime, unsigned thread_number, unsigned team_size) {
  Channel* channel = this_thread.channel;
  if (instance.region != 0 && thread_number < Scratch::largest_team) {
    const auto index =
        channel ? static_cast<std::uint16_t>(channel - control->channels(0).data()) : no_channel;
    // Teams seldom change, and reading leaves the cache line shared.
    if (std::uint16_t& entry = scratch_of(*instance.leader).team[thread_number]; entry != index)
      entry = index;
  }
  if (instance.region == 0 || !channel) return leave_team();
  membership = {.instance = instance,
                .runtime = runtime,
                .team_size = static_cast<std::uint16_t>(team_size),
                .is_leader = channel == instance.leader,

                .phase_begin_ns = instance.begin_ns};
  begin_phase(team_size == 1 ? instance.begin_ns : team_time_ns());
}

void leave_team() { membership = {.nested_regions = membership.nested_regions}; }

void set_working(bool is_working) {
  if (is_working != membership.is_working) change_state(team_time_ns());
}

void enter_barrier() {
  set_working(false);
  membership.waited_ns = 0;
}

void leave_barrier(std::uint64_t return_address) {
  const std::uint64_t time_ns = team_time_ns();
  add_to_region(TallyKind::barrier, membership.team_size, return_address,
                membership.waited_ns + time_ns - membership.since_ns);
  const bool took_time = membership.is_leader && review_phase(time_ns);
  ++membership.phase;
  membership.phase_begin_ns = time_ns;
  begin_phase(took_time ? team_time_ns() : time_ns);
}

bool is_task_wait_timed() {
  constexpr std::uint64_t shortest_gap_ns = 4'000;
  constexpr unsigned skipped_at_once = 100;
  static constinit thread_local unsigned left_to_skip = 0;
  static constinit thread_local std::uint64_t last_ns = 0;
  if (left_to_skip > 0) {
    --left_to_skip;
    return false;
  }
  const std::uint64_t time_ns = team_time_ns();
  if (time_ns - last_ns < shortest_gap_ns) left_to_skip = skipped_at_once;
  last_ns = time_ns;
  return true;
}

}  // namespace headroom::probe
