#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/probed_run.hpp"
#include "analysis/model/samples.hpp"
#include "io/probe/mpi_sums.hpp"

// What `record` learns about one rank apart from its samples, as JSON. Times are on the clock of the samples.

namespace headroom::probe {

inline constexpr int format_version = 2;
/// Its frames are in sampled stacks, and belong to no program.
inline constexpr const char* library_name = "libheadroom-probe.so";

/// Index in ProbeFile::locations.
using LocationIndex = std::uint32_t;

/// The kernel's counts for a thread, from its start to `until_ns`.
struct ThreadCounts {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t until_ns = 0;
  std::uint64_t on_cpu_ns = 0;
  std::uint64_t preempted_ns = 0;
  std::uint64_t waits = 0;
};

struct Region {
  std::uint32_t pid = 0;
  /// The first instruction of its body; or, from OMPT, the call that forks it.
  LocationIndex location = 0;
  RegionSums sums;
};

/// One inside a region; the barrier at a region's end is not listed.
struct Barrier {
  std::uint32_t pid = 0;
  LocationIndex region = 0;
  LocationIndex location = 0;
  unsigned team_size = 0;
  Durations waits;  ///< of each thread
};

struct Calls {
  std::uint32_t pid = 0;  ///< 0 for calls on files, which are summed over the rank
  CallKind kind = CallKind::wait;
  std::string function;
  std::vector<LocationIndex> callers;  ///< innermost first
  Durations durations;
  std::uint64_t bytes = 0;
};

struct NamedFileUse {
  std::string path;
  FileUse use;
};

/// ITT tasks of one name; or, without a name, frames of one duration bin.
struct Marked {
  std::uint32_t pid = 0;
  bool is_frame = false;
  std::string domain;
  std::string name;
  Durations durations;
};

struct MarkedInterval {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  bool is_frame = false;
  std::string domain;
  std::string name;
  TimeSpan span;
};

struct ProbeFile {
  std::vector<MappedFile> files;
  std::vector<Location> locations;
  std::vector<ThreadCounts> threads;
  std::vector<Region> regions;
  std::vector<Barrier> barriers;
  std::vector<Calls> calls;
  std::vector<Marked> marked;
  std::vector<MarkedInterval> intervals;  ///< the longest
  std::vector<TimeSpan> pauses;           ///< sorted and apart
  std::uint64_t probed_processes = 0;
  std::uint64_t unseen_threads = 0;  ///< for which the probe had no room
  std::uint64_t lost_sums = 0;

  // From version 2.
  ResidentMemory memory;
  std::vector<NamedFileUse> used_files;  ///< the heaviest first
  bool counts_all_files = false;
  std::optional<MpiSums> mpi;  ///< none if no probe looked for MPI calls
};

/// Throws an InputError for a damaged file, or one of a newer format version.
ProbeFile read_probe_file(const std::filesystem::path& path);
void write_probe_file(const std::filesystem::path& path, const ProbeFile& file);

}  // namespace headroom::probe
