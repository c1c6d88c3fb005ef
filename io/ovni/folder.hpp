#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/base/diagnostics.hpp"

// What the names and JSON files of a raw ovni trace say. Four generations are read:
//
//   before 1.0   loom.L/proc.P/thread.T             metadata.json in each process, without a version
//   up to 1.4    loom.L/proc.P/thread.T[.obs]       metadata.json
//   1.5 to 1.10  loom.L/proc.P/thread.T.obs         metadata.json and thread.T.json
//   from 1.11    any folder/stream.obs              stream.json, which names the loom, process and thread

namespace headroom::ovni {

/// The N of ovni 1.N.
using Release = int;
inline constexpr Release before_first_release = -1;

inline constexpr int most_marks = 100;
inline constexpr int most_counters = 100;
inline constexpr int most_cpus_in_loom = 1 << 16;

/// The events of one thread.
struct Stream {
  std::string path;
  std::uint64_t bytes = 0;
  std::int64_t tid = 0;
  bool was_left_open = false;  ///< only traces from 1.5 on can tell

  void serialize(auto& archive) { archive(path, bytes, tid, was_left_open); }
};

struct Process {
  std::int64_t pid = 0;
  int app_id = 0;  ///< 0 if unknown
  int rank = -1;   ///< -1 if it has none
  std::vector<Stream> streams;

  void serialize(auto& archive) { archive(pid, app_id, rank, streams); }
};

/// A set of CPUs that some processes share: a node, or a part of one.
struct Loom {
  std::string name;
  std::map<int, int> cpus;  ///< the system's number for each index that events use
  bool has_clock_offset = false;
  std::int64_t clock_offset_ns = 0;  ///< to be added to its clocks
  std::vector<Process> processes;

  std::string host() const { return name.substr(0, name.find('.')); }
  std::uint64_t bytes() const;
  void serialize(auto& archive) { archive(name, cpus, has_clock_offset, clock_offset_ns, processes); }
};

/// A channel that the program defined.
struct Mark {
  std::string title;
  std::map<std::int64_t, std::string> labels;

  void serialize(auto& archive) { archive(title, labels); }
};

/// Looms, processes and streams are in the order of ovniemu's rows.
struct Folder {
  std::string source;  ///< the path as the user gave it
  Release release = before_first_release;
  std::vector<Loom> looms;
  std::set<char> models;  ///< the letters of those that the metadata requires
  std::map<int, Mark> marks;
  std::map<int, std::string> counters;  ///< nOS-V's hardware counters
  Diagnostics diagnostics;

  void serialize(auto& archive) { archive(source, release, looms, models, marks, counters, diagnostics); }
};

/// Whether `path` is the top of a raw trace.
bool is_trace_folder(const std::filesystem::path& path);

/// Reads no events. Metadata that a killed job never wrote is left out, with a diagnostic.
Folder read_folder(const std::filesystem::path& path);

}  // namespace headroom::ovni
