#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/category.hpp"

namespace headroom {

/// What CPU time is spent on: the program's work, busy waiting, or a runtime's own work.
enum class CpuUse {
  effective,
  spin_barrier,
  spin_lock,
  spin_mpi,
  spin_gpu,
  spin_other,
  overhead_creation,
  overhead_scheduling,
  overhead_reduction,
  overhead_atomics,
  overhead_mpi,
  overhead_gpu,
  overhead_other
};
inline constexpr std::array<std::string_view, 13> cpu_use_names{
    "effective",    "spin_barrier",      "spin_lock",           "spin_mpi",           "spin_gpu",
    "spin_other",   "overhead_creation", "overhead_scheduling", "overhead_reduction", "overhead_atomics",
    "overhead_mpi", "overhead_gpu",      "overhead_other"};

using UseTimes = std::array<double, cpu_use_names.size()>;

constexpr std::size_t index_of(CpuUse use) { return static_cast<std::size_t>(use); }
constexpr bool is_spin(CpuUse use) { return use >= CpuUse::spin_barrier && use <= CpuUse::spin_other; }
constexpr bool is_overhead(CpuUse use) { return use >= CpuUse::overhead_creation; }

constexpr double time_of(const UseTimes& times, bool (*test)(CpuUse)) {
  double sum = 0;
  for (std::size_t index = 0; index < times.size(); ++index)
    sum += test(static_cast<CpuUse>(index)) ? times[index] : 0;
  return sum;
}

/// Matches a sample outside user code if all that it states holds (configs/spin.toml).
struct UseRule {
  CpuUse use = CpuUse::effective;
  std::optional<Category> category;  ///< on whose behalf the sample ran
  std::vector<std::string> frames;   ///< patterns for any symbol below the innermost frame of user code
  std::vector<std::string> modules;  ///< patterns for the module of any of those frames
  bool needs_pause = false;          ///< the leaf's function or its caller holds a spin-wait instruction
  bool needs_no_user_frame = false;
};

/// Each frame marks the rules that it satisfies with one bit.
inline constexpr std::size_t most_use_rules = 64;

struct ClassRules {
  std::vector<CategoryRule> categories;
  std::vector<UseRule> uses;
};

}  // namespace headroom
