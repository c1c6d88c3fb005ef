#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/named_samples.hpp"

// What a VTune result folder or one of VTune's reports says. Times without a unit in their name are in
// nanoseconds, and instants count from the start of the collection.

namespace headroom::vtune {

inline constexpr double seconds_per_ns = 1e-9;
inline constexpr const char* unknown_module = "[Unknown]";
inline constexpr std::size_t deepest_stack = 10'000;

using Frame = NamedSamples::Frame;
using Site = NamedSamples::Site;
using Span = NamedSamples::Span;
using Sample = NamedSamples::Sample;
using Thread = NamedSamples::Thread;
using Region = NamedSamples::Region;

/// Samples from times at which the collection was paused are left out. A report `is_summed`.
struct Result : NamedSamples {
  bool is_empty = false;      ///< VTune took no samples
  std::string counted_event;  ///< if set, samples' times are counts of this event
  std::vector<EventTotal> events;

  double elapsed_s = absent;
  double paused_s = absent;
  int cpus = 0;
  int thread_count = 0;  ///< as a summary gives it
  std::map<std::string, std::string> summary;
  std::map<std::string, double, std::less<>> reported;  ///< by the name of our metric
  Diagnostics diagnostics;
};

/// The result folder that `path` is, or whose marker file or database it is; empty if there is none.
std::filesystem::path result_folder_of(const std::filesystem::path& path);
Result read_result_folder(const std::filesystem::path& folder);

enum class ReportKind { none, table, summary };

/// Judged by the start of the file.
ReportKind report_kind(const std::filesystem::path& file);
/// The reports hotspots, top-down, callstacks, gprof-cc and hw-events, and grids from the GUI; CSV or text.
void read_report_table(const std::string& file, std::string_view text, Result& result);
/// Takes the summary's top hotspots too, unless `result` has samples.
void read_summary(const std::string& file, std::string_view text, Result& result);

/// A report's table as delimited text, with every row on its old line. A table in columns, which has a line
/// of dashes under its header, is cut at those. VTune's own messages become empty lines.
std::string delimited_table(const std::string& file, std::string_view text);

/// The first cell of a report's header line in lower case, or else its cell "function": what the rows are
/// grouped by. Empty for another line.
std::string grouping_in(std::string_view line);

/// From "1.062s", "1,062" or "1,868.632s"; absent for other text.
double parse_seconds(std::string text);

}  // namespace headroom::vtune
