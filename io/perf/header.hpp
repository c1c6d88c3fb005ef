#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/file/input_file.hpp"
#include "io/perf/events.hpp"

// A perf.data file is a header, the events' attributes, the records, and "features" that describe the
// machine (tools/perf/Documentation/perf.data-file-format.txt in Linux). In the pipe layout, attributes and
// features are records too. In the directory layout, `data` is such a file, and `data.N` are bare records.

namespace headroom::perf {

/// The features that we use; empty where the recording lacks them.
struct Features {
  std::string host;
  std::string kernel;
  std::string perf_version;
  std::string architecture;
  std::string cpu_name;
  std::string cpu_id;
  std::vector<std::string> command_line;         ///< perf's own
  std::map<std::string, std::string> build_ids;  ///< by path
  std::int64_t started_unix_s = 0;
  /// Added to a sample's time, it gives nanoseconds since 1970; none if the recording cannot tell.
  std::optional<std::uint64_t> wall_clock_offset_ns;
  bool counts_from_boot = false;  ///< its clock does, on a node that never sleeps
  int cpus = 0;
  std::vector<std::string> socket_cpus;  ///< one CPU list a socket
  std::vector<std::string> core_cpus;    ///< one CPU list a core
  std::string last_level_cache;          ///< its size, such as "32768K"
};

struct RecordSection {
  std::filesystem::path file;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::shared_ptr<const InputFile> opened;  ///< null for the many files of the directory layout
};

struct Header {
  bool is_pipe = false;
  /// perf did not finish the file, or the file has lost records since.
  bool is_cut_short = false;
  EventList events;
  Features features;
  std::vector<RecordSection> sections;

  /// These take the body of a record of the pipe layout.
  void add_attribute_record(std::string_view body);
  void add_feature(std::uint64_t bit, std::string_view content);
  void add_build_id(std::uint16_t misc, std::string_view body);
};

/// Whether `path` is a perf.data file or directory, by its first bytes.
bool is_perf_data(const std::filesystem::path& path);

/// Throws an InputError unless the events can be known.
Header read_header(const std::filesystem::path& path);

}  // namespace headroom::perf
