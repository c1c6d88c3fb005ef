#pragma once

#include "jobs/probe/teams.hpp"

namespace headroom::probe {

/// Of the nested teams that a thread led.
struct NestedWork {
  std::uint64_t work_ns = 0;   ///< of all their threads
  std::uint64_t ideal_ns = 0;  ///< if each team had shared it evenly
  std::uint64_t path_ns = 0;   ///< that, and their imbalance
  std::uint64_t cpu_ns =
      0;  ///< the part of the work, also the thread's own, that took a CPU in a crowded team

  NestedWork& operator+=(const NestedWork& other) {
    work_ns += other.work_ns;
    ideal_ns += other.ideal_ns;
    path_ns += other.path_ns;
    cpu_ns += other.cpu_ns;
    return *this;
  }
};

/// What a thread did between two barriers.
struct alignas(64) Phase {
  std::uint64_t number = 0;  ///< of the barriers passed
  std::uint64_t begin_ns = 0;
  std::uint64_t work_ns = 0;
  std::uint64_t lock_ns = 0;
  NestedWork nested;

  std::uint64_t path_ns() const { return work_ns + nested.path_ns; }
};

struct OpenTask {
  const char* domain = nullptr;
  const char* name = nullptr;
  std::uint64_t begin_ns = 0;
};

/// Channel::scratch.
struct Scratch {
  static constexpr std::size_t largest_team = 1024;

  /// From the thread that creates this one.
  void* (*routine)(void*);
  void* argument;
  bool blocks_timer_signal;

  /// The leader of the team reads one while the thread fills the other.
  std::array<Phase, 2> phases;
  /// Of a leader, for those two phases. The nested teams' work is in no tally until the phase is read.
  std::array<bool, 2> has_nested_teams;
  /// Of a leader: the channels of its team, by thread number, and room to sort their times.
  alignas(64) std::array<std::uint16_t, largest_team> team;
  std::array<std::uint64_t, largest_team> work_begins_ns;
  std::array<std::uint64_t, largest_team> work_ends_ns;

  std::array<OpenTask, 128> open_tasks;

  std::array<Membership, deepest_membership - 1> outer_memberships;
  /// The phases of the nested teams that it leads, whose threads may be gone before it reads them.
  std::array<std::array<Phase, 2>, 512> seats;
};
static_assert(sizeof(Scratch) <= sizeof Channel::scratch);

inline Scratch& scratch_of(Channel& channel) { return *reinterpret_cast<Scratch*>(channel.scratch.data()); }

}  // namespace headroom::probe
