#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "analysis/model/region_sums.hpp"
#include "analysis/model/resources.hpp"

// What the probe measured in one run. As in SampledRun, the order of merging does not matter.

namespace headroom {

/// An instruction, and the key in SampledRun::functions of the function that holds it.
struct ProbedPlace {
  std::uint64_t module = 0;
  std::uint64_t function = 0;
  std::uint64_t address = 0;

  auto operator<=>(const ProbedPlace&) const = default;
  void serialize(auto& archive) { archive(module, function, address); }
};

struct ProbedRank {
  bool has_all_sums = false;  ///< the probe saw every thread, and lost nothing
  std::uint64_t paused_ns = 0;
  RegionSums all_regions;                         ///< without the histogram of usage
  std::map<ProbedPlace, RegionSums> top_regions;  ///< the few with the most to gain

  void serialize(auto& archive) { archive(has_all_sums, paused_ns, all_regions, top_regions); }
};

struct ProbedBarrier {
  ProbedPlace region;
  ProbedPlace place;
  unsigned team_size = 0;

  auto operator<=>(const ProbedBarrier&) const = default;
  void serialize(auto& archive) { archive(region, place, team_size); }
};

enum class CallKind { wait, thread_creation, lock_creation, file_read, file_write, file_upkeep };

struct ProbedCall {
  CallKind kind = CallKind::wait;
  std::string function;
  std::vector<ProbedPlace> callers;  ///< innermost first

  auto operator<=>(const ProbedCall&) const = default;
  void serialize(auto& archive) { archive(kind, function, callers); }
};

struct CallSums {
  Durations durations;
  std::uint64_t bytes = 0;  ///< read or written

  CallSums& operator+=(const CallSums& other) {
    durations += other.durations;
    bytes += other.bytes;
    return *this;
  }
  void serialize(auto& archive) { archive(durations, bytes); }
};

struct UsedFile {
  FileUse use;
  std::uint64_t ranks = 0;

  UsedFile& operator+=(const UsedFile& other) {
    use += other.use;
    ranks += other.ranks;
    return *this;
  }
  void serialize(auto& archive) { archive(use, ranks); }
};

struct RankResources {
  ResidentMemory memory;
  FileUse files;
  bool has_all_files = false;  ///< the probe ran, and missed no thread and no stream

  void serialize(auto& archive) { archive(memory, files, has_all_files); }
};

enum class MarkKind { task, frame, pause };

/// On its rank's clock.
struct ProbedInterval {
  std::uint64_t duration_ns = 0;
  std::uint64_t begin_ns = 0;
  int rank = 0;
  std::uint32_t tid = 0;
  MarkKind kind = MarkKind::task;
  std::string name;  ///< of a frame, its domain

  auto operator<=>(const ProbedInterval&) const = default;
  void serialize(auto& archive) { archive(duration_ns, begin_ns, rank, tid, kind, name); }
};

/// The tasks and frames that a program marked through the ITT API.
struct MarkedTimes {
  std::map<std::pair<std::string, std::string>, Durations> tasks;  ///< by domain and name
  std::map<std::string, std::map<unsigned, Durations>> frames;     ///< by domain and duration_bin()
};

struct ProbedRun : MarkedTimes {
  static constexpr std::size_t most_intervals = 20'000;

  std::map<int, ProbedRank> ranks;
  std::map<ProbedPlace, RegionSums> regions;
  std::map<ProbedBarrier, Durations> barriers;  ///< the waits of each thread
  std::map<ProbedCall, CallSums> calls;
  std::map<std::string, UsedFile> files;   ///< by path
  std::map<int, RankResources> resources;  ///< also of ranks without the probe
  std::vector<ProbedInterval> intervals;   ///< the longest, in that order

  /// The two must hold different ranks. Also sorts and bounds the intervals.
  void merge(ProbedRun&& other);

  void serialize(auto& archive) {
    archive(ranks, regions, barriers, calls, files, resources, tasks, frames, intervals);
  }
};

}  // namespace headroom
