#pragma once

#include "jobs/probe/runtimes.hpp"
#include "jobs/probe/shared_memory.hpp"

namespace headroom::probe {

/// What a thread did between two barriers.
struct Phase {
  std::uint64_t number = 0;  ///< of the barriers passed
  std::uint64_t begin_ns = 0;
  std::uint64_t work_ns = 0;
};

/// Takes the place of the data of a region's body in libgomp.
struct alignas(64) Fork {
  std::uintptr_t reductions = 0;  ///< GOMP_parallel_reductions reads the data's first word
  void (*body)(void*) = nullptr;
  void* data = nullptr;
  RuntimeScope runtime;
  std::uint64_t region = 0;  ///< as in Instance
  Channel* leader = nullptr;

  bool operator==(const Fork&) const = default;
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

  /// By region. They seldom change, so the team finds them in its caches, and not in the leader's.
  std::array<Fork, 128> forks;

  std::array<OpenTask, 128> open_tasks;
};
static_assert(sizeof(Scratch) <= sizeof Channel::scratch);

inline Scratch& scratch_of(Channel& channel) { return *reinterpret_cast<Scratch*>(channel.scratch.data()); }

}  // namespace headroom::probe
