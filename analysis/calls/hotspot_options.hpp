#pragma once

#include <array>
#include <string_view>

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
  std::array<double, 2> frame_thresholds{40, 100};  ///< frames a second from which a frame is good, and fast
  int cpus = 0;                                     ///< in place of the job's allocation; 0 for that
};

}  // namespace headroom
