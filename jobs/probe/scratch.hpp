#pragma once

#include "jobs/probe/shared_memory.hpp"

namespace headroom::probe {

/// What a thread did between two barriers.
struct Phase {
  std::uint64_t number = 0;  ///< of the barriers passed
  std::uint64_t begin_ns = 0;
  std::uint64_t work_ns = 0;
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
  std::uint64_t stack_bytes;

  /// The leader of the team reads one while the thread fills the other.
  std::array<Phase, 2> phases;
  /// Of a leader: the channels of its team, by thread number, and room to sort their times.
  alignas(64) std::array<std::uint16_t, largest_team> team;
  std::array<std::uint64_t, largest_team> work_begins_ns;
  std::array<std::uint64_t, largest_team> work_ends_ns;

  std::array<OpenTask, 128> open_tasks;
};
static_assert(sizeof(Scratch) <= sizeof Channel::scratch);

inline Scratch& scratch_of(Channel& channel) { return *reinterpret_cast<Scratch*>(channel.scratch.data()); }

}  // namespace headroom::probe
