#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/calibration.hpp"
#include "analysis/model/hardware_counts.hpp"

// The folder that `record` writes for one launch:
//   .launch                 which launch the folder belongs to
//   rank<R>.data            the samples, in perf's format
//   rank<R>.json            the side file
//   rank<R>.probe           what the probe and the kernel's counters tell (io/probe)
//   rank<R>.mpi             the MPI events that were kept (io/probe)
//   binaries/<build-id>     one copy of each sampled binary
//   binaries/path-<hash>    the copy of a binary for which perf's mapping has no build-id
//   binaries/perf-<host>-<pid>.map   the names of a process's generated code
//   binaries/<copy>.debug   its separate debug file; io/binary/debug_search.hpp gives the other suffixes

namespace headroom::recording {

inline constexpr int format_version = 2;
/// In version 1, in the summary of a rank that the probe's timers sampled.
inline constexpr const char* why_no_perf_key = "why_no_perf";

/// What perf.data does not say about one rank.
struct SideFile {
  int rank = 0;
  int ranks = 1;
  std::string host;
  std::vector<std::string> command;
  std::string affinity;            ///< the CPUs that the rank may use, such as "0-3,8"
  std::string cpu_id;              ///< as in perf's header: "vendor,family,model,stepping", or Arm's MIDR
  unsigned vector_bits = 0;        ///< the widest vector that the CPU offers; 0 if unknown
  std::optional<int> exit_status;  ///< none while the program runs, and after the recorder was killed
  bool got_sigterm = false;
  std::map<std::string, std::string> summary;  ///< rows of the experiment summary, by key
  std::optional<HardwareCounts> counts;        ///< where the CPU has counters
  std::optional<Calibration> calibration;      ///< from one rank of each node
};

std::filesystem::path claim_path(const std::filesystem::path& folder);
std::filesystem::path data_path(const std::filesystem::path& folder, int rank);
std::filesystem::path side_file_path(const std::filesystem::path& folder, int rank);
std::filesystem::path probe_file_path(const std::filesystem::path& folder, int rank);
std::filesystem::path mpi_events_path(const std::filesystem::path& folder, int rank);
std::filesystem::path binary_path(const std::filesystem::path& folder, const std::string& build_id);
/// The copy of a binary that perf mapped from `mapped_path` without a build-id. It is what ran, so it counts
/// before whatever is at `mapped_path` now.
std::filesystem::path unidentified_binary_path(const std::filesystem::path& folder,
                                               const std::string& mapped_path);
std::filesystem::path perf_map_path(const std::filesystem::path& folder, const std::string& host,
                                    std::uint32_t pid);

/// Whether a recording uses this name in its folder, or would for another rank or binary.
bool is_file_of_recording(const std::filesystem::path& file);

/// Throws an InputError if the side file of `rank` names a newer format than this program knows. A side file
/// that is missing or damaged passes, since the samples can be used without one.
void refuse_newer_format(const std::filesystem::path& folder, int rank);
/// Throws an InputError for a damaged file, or one of a newer format version.
SideFile read_side_file(const std::filesystem::path& path);
void write_side_file(const std::filesystem::path& path, const SideFile& side_file);

}  // namespace headroom::recording
