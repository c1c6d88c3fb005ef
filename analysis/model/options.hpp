#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

/// Which frames outside user code the call trees show: all, only the one that user code called, or none.
enum class StackMode { all, user_plus_one, user_only };
inline constexpr std::array<std::string_view, 3> stack_mode_names{"all", "user-plus-one", "user-only"};

enum class LoopMode { function_only, loop_and_function, loop_only };
inline constexpr std::array<std::string_view, 3> loop_mode_names{"function-only", "loop-and-function",
                                                                 "loop-only"};

enum class UsageClass { idle, poor, ok, ideal, over };
inline constexpr std::array<std::string_view, 5> usage_class_names{"idle", "poor", "ok", "ideal", "over"};

/// The shares of the allocated CPUs from which usage is Ok, Ideal and Over.
using UsageThresholds = std::array<double, 3>;
inline constexpr UsageThresholds default_usage_thresholds{0.5001, 0.85, 1.15};

/// How a profile is presented. None of this changes the table `functions`.
struct HotspotOptions {
  StackMode stack_mode = StackMode::user_plus_one;
  bool shows_inlined = true;
  LoopMode loop_mode = LoopMode::function_only;
  UsageThresholds thresholds = default_usage_thresholds;
  bool overrides_thresholds = false;  ///< they were asked for, so those that a source has do not count
  std::array<double, 2> frame_thresholds{40, 100};  ///< frames a second from which a frame is good, and fast
  int cpus = 0;                                     ///< in place of the job's allocation; 0 for that

  /// "user-plus-one, inlining on, function-only"
  std::string attribution_text() const {
    return std::string(stack_mode_names[static_cast<std::size_t>(stack_mode)]) + ", inlining " +
           (shows_inlined ? "on, " : "off, ") +
           std::string(loop_mode_names[static_cast<std::size_t>(loop_mode)]);
  }
};

/// Which samples count. An empty list lets all pass.
struct SampleFilter {
  using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;  ///< with both ends

  Ranges ranks;
  Ranges tids;
  std::vector<std::string> modules;  ///< shell patterns
  std::vector<UsageClass> usage_classes;
  double from_s = 0;  ///< from the start of the run
  double to_s = std::numeric_limits<double>::infinity();
  std::string description;  ///< the options as given; empty if there are none
  /// Only the time under this function counts. Unlike the rest, that is also so for the total time.
  std::string within;

  bool selects_times() const { return !usage_classes.empty() || from_s > 0 || std::isfinite(to_s); }
};

/// What the user asks of an analysis. Every rank has the same.
struct AnalysisOptions {
  // Reading.
  std::vector<std::string> search_folders;  ///< for binaries and sources
  SampleFilter filter;
  std::vector<std::string> view_files;  ///< cfgs, in place of a format's default views
  bool has_thread_rows = false;         ///< in a trace whose rows can be CPUs or threads

  // Each run.
  std::string rules_file;                 ///< category and spin rules that come before the built-in ones
  std::optional<std::string> cpu;         ///< on which loops are modelled, in place of the recorded one
  std::optional<std::string> target_cpu;  ///< for which loops are vectorised
  HotspotOptions hotspots;
  bool includes_source = true;

  // Across runs.
  bool is_weak = false;  ///< the problem grows with the resources
  std::vector<std::int64_t> predicted_resources;
};

}  // namespace headroom
