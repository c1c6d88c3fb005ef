#pragma once

#include <deque>
#include <filesystem>
#include <optional>

#include "io/ear/job_steps.hpp"

// One CSV file of eacct or of EAR's report plug-ins, in any of their dialects.

namespace headroom::ear {

enum class FileKind {
  apps,     ///< a row for each node of each step, over its whole time
  loops,    ///< a row for each node and period
  summary,  ///< a row for each step, with the means over its nodes
  jobs,     ///< only the names and times of steps: eacct's out_jobs file
};

/// Whatever its kind of file does not give is absent or empty.
struct FileRow {
  StepId id;
  std::string node;
  std::string name;
  std::string policy;
  std::int64_t node_count = 1;
  double start_unix_s = absent;
  double end_unix_s = absent;
  double timestamp_s = absent;  ///< the end of a period: Unix time, or in old files since the start
  double elapsed_s = absent;    ///< the same, always since the start
  double energy_j = absent;
  Signature signature;
};

struct File {
  FileKind kind;
  bool has_gpu_columns = false;
  bool may_hold_means = false;  ///< in this dialect, eacct's means over nodes look like one node's row
  std::deque<FileRow> rows;
  Diagnostics diagnostics;
};

/// By its header; none for any other file.
std::optional<FileKind> file_kind(const std::filesystem::path& path);

/// `path` has a kind. A last row that a killed job cut short is left out, with a diagnostic.
File read_file(const std::filesystem::path& path);

}  // namespace headroom::ear
