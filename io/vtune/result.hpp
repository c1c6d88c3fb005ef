#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/calls/hotspot_options.hpp"
#include "analysis/model/profile.hpp"

// What a VTune result folder or one of VTune's reports says. Times without a unit in their name are in
// nanoseconds, and instants count from the start of the collection.

namespace headroom::vtune {

inline constexpr double seconds_per_ns = 1e-9;
inline constexpr const char* unknown_module = "[Unknown]";
inline constexpr std::size_t deepest_stack = 10'000;

/// A function, one inlined copy of it, or a loop.
struct Frame {
  FunctionPlace place;  ///< without its category
  FrameKind kind = FrameKind::function;
  double total = absent;  ///< if a report gives that in place of stacks
};

/// A sampled stack.
struct Site {
  std::vector<std::uint32_t> frames;  ///< the outermost first; not empty
  std::uint32_t charged = 0;          ///< the frame in whose row VTune shows the time
  CpuUse use = CpuUse::effective;
  std::string file;
  unsigned line = 0;
};

struct Span {
  double begin = 0;
  double end = 0;
};

/// One sample, or in a report all those of a row.
struct Sample {
  std::uint32_t site = 0;
  std::uint32_t thread = 0;
  double time = 0;
  Span span;  ///< in which that CPU time was spent
};

struct Thread {
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  double wait = absent;
  double waits = absent;
};

struct UsageSpan {
  Span span;
  int level = 0;
};

struct Region {
  FunctionPlace place;
  int team = 0;  ///< 0 if unknown
  std::vector<Span> instances;
};

/// A task or a frame that the program marked through the ITT API.
struct Mark {
  std::string domain;
  std::string task;  ///< empty for a frame
  double time = 0;
};

/// A row of a report that is not grouped by function.
struct GroupRow {
  std::string name;
  double time = 0;
};

struct Result {
  std::vector<Frame> frames;
  std::vector<Site> sites;
  std::vector<Sample> samples;  ///< without those taken while the collection was paused
  std::vector<Thread> threads;  ///< none in a report
  bool is_report = false;
  bool has_stacks = false;
  bool has_cpu_use = false;
  bool is_empty = false;      ///< VTune took no samples
  std::string counted_event;  ///< if set, samples' times are counts of this event
  std::vector<EventTotal> events;

  double elapsed_s = absent;
  double paused_s = absent;
  int cpus = 0;
  int thread_count = 0;  ///< as a summary gives it
  std::vector<UsageSpan> usage;
  std::optional<UsageThresholds> thresholds;
  std::map<UsageClass, double> effective_by_usage;  ///< as a report gives it
  std::vector<Region> regions;
  std::vector<Mark> marks;

  std::string grouping;  ///< of `groups`
  std::vector<GroupRow> groups;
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

}  // namespace headroom::vtune
