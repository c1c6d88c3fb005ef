#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

/// `binary` is the program itself, and `libraries` those of its libraries that no rule claims.
enum class Category {
  binary,
  libraries,
  mpi,
  openmp,
  pthread,
  math,
  gpu,
  memory,
  string,
  io,
  system,
  others
};
inline constexpr std::array<std::string_view, 12> category_names{"binary",  "libraries", "mpi",    "openmp",
                                                                 "pthread", "math",      "gpu",    "memory",
                                                                 "string",  "io",        "system", "others"};

using CategoryTimes = std::array<double, category_names.size()>;

constexpr std::size_t index_of(Category category) { return static_cast<std::size_t>(category); }
constexpr bool is_user_code(Category category) { return category <= Category::libraries; }
/// A GPU's driver is none: a perfect runtime would not shorten the wait for the device.
constexpr bool is_parallel_runtime(Category category) {
  return category >= Category::mpi && category <= Category::pthread;
}
/// Code that serves whoever calls it, be it the program or a parallel runtime.
constexpr bool is_service(Category category) { return category >= Category::memory; }

/// The time outside the parallel runtimes.
constexpr double work_time(const CategoryTimes& times) {
  double sum = 0;
  for (std::size_t index = 0; index < times.size(); ++index)
    sum += is_parallel_runtime(static_cast<Category>(index)) ? 0 : times[index];
  return sum;
}

/// Matches a function if it matches one entry of each list that is not empty (configs/categories.toml).
struct CategoryRule {
  Category category = Category::others;
  std::vector<std::string> modules;
  std::vector<std::string> functions;
  std::vector<std::string> defines;  ///< symbols of the module
  bool has_loops_analysed = false;
};

}  // namespace headroom
