#include "analysis/estimates/node_speeds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace headroom::estimates {
namespace {

constexpr double kibibyte = 1024;
constexpr double mebibyte = kibibyte * kibibyte;

Calibration ordinary_core() {
  return {.clock_ghz = 3,
          .cache_bytes = {32 * kibibyte, mebibyte, 8 * mebibyte},
          .costs = {{16 * kibibyte, 0.35, 0.7, 0.6},
                    {64 * kibibyte, 0.7, 1.6, 0.8},
                    {512 * kibibyte, 0.8, 1.8, 1},
                    {2 * mebibyte, 1.6, 3.5, 2.5},
                    {8 * mebibyte, 2, 4.5, 3.5},
                    {32 * mebibyte, 5, 12, 10}}};
}

}  // namespace

NodeSpeeds::NodeSpeeds(const std::optional<Calibration>& calibration)
    : calibration_(calibration.value_or(ordinary_core())), is_measured_(calibration.has_value()) {
  if (calibration_.cache_bytes.empty()) calibration_.cache_bytes = ordinary_core().cache_bytes;
  // More data is never faster, so a cost above that of a larger set was disturbed.
  std::vector<AccessCosts>& costs = calibration_.costs;
  for (std::size_t index = costs.size() - 1; index-- > 0;) {
    for (const auto cost : {&AccessCosts::read_ns, &AccessCosts::copy_ns, &AccessCosts::random_ns})
      costs[index].*cost = std::min(costs[index].*cost, costs[index + 1].*cost);
  }
}

double NodeSpeeds::interpolated(double AccessCosts::* cost, double working_set_bytes) const {
  const std::vector<AccessCosts>& costs = calibration_.costs;
  const auto above = std::ranges::find_if(
      costs, [&](const AccessCosts& point) { return point.working_set_bytes > working_set_bytes; });
  if (above == costs.begin()) return costs.front().*cost;
  if (above == costs.end()) return costs.back().*cost;
  const AccessCosts& below = above[-1];
  return std::lerp(below.*cost, *above.*cost,
                   std::log(working_set_bytes / below.working_set_bytes) /
                       std::log(above->working_set_bytes / below.working_set_bytes));
}

/// The share of accesses that miss L1: none up to three quarters of its size, and all from a quarter above
/// it.
double NodeSpeeds::beyond_first_level(double working_set_bytes) const {
  return std::clamp(2 * (working_set_bytes / calibration_.cache_bytes.front() - 0.75), 0.0, 1.0);
}

double NodeSpeeds::read_ns(double working_set_bytes) const {
  return beyond_first_level(working_set_bytes) * interpolated(&AccessCosts::read_ns, working_set_bytes);
}

double NodeSpeeds::write_ns(double working_set_bytes) const {
  const double read = read_ns(working_set_bytes);
  return std::max(
      beyond_first_level(working_set_bytes) * interpolated(&AccessCosts::copy_ns, working_set_bytes) - read,
      read);
}

double NodeSpeeds::random_ns(double working_set_bytes) const {
  // In L1 the calibration's own arithmetic takes all the time.
  const double beyond_arithmetic =
      interpolated(&AccessCosts::random_ns, working_set_bytes) - calibration_.costs.front().random_ns;
  return std::max(beyond_first_level(working_set_bytes) * beyond_arithmetic, read_ns(working_set_bytes));
}

std::size_t NodeSpeeds::level_of(double working_set_bytes) const {
  const auto& caches = calibration_.cache_bytes;
  return static_cast<std::size_t>(
      std::ranges::find_if(caches, [&](double bytes) { return working_set_bytes <= bytes; }) -
      caches.begin());
}

std::string NodeSpeeds::level_name(std::size_t level) const {
  return level < memory_level() ? fmt::format("L{}", level + 1) : "memory";
}

double NodeSpeeds::gigabytes_per_s(std::size_t level) const {
  const double bytes = level < memory_level() ? calibration_.cache_bytes[level] / 4
                                              : calibration_.costs.back().working_set_bytes;
  return 64 / interpolated(&AccessCosts::read_ns, bytes);
}

}  // namespace headroom::estimates
