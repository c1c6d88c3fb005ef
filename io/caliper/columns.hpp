#pragma once

#include <optional>
#include <string>

#include "analysis/model/call_path_profile.hpp"

// Caliper names an aggregated attribute for the steps that made it, the last step first:
//
//   max#inclusive#sum#time.duration      the most, over ranks, of the inclusive sum of time.duration

namespace headroom::caliper {

/// An attribute whose values are amounts.
struct Column {
  enum class Statistic { sum, least, most, mean };
  enum class Subject { time, gpu_time, count };

  std::string name;
  std::string base;     ///< the attribute that was measured
  std::string operand;  ///< the name without its statistic
  std::string label;
  std::string unit;
  Statistic statistic = Statistic::sum;
  Subject subject = Subject::count;
  CallPathProfile::Quantity quantity = CallPathProfile::Quantity::other;
  bool is_inclusive = false;
  bool is_scaled = false;

  /// Whether its statistic is over the ranks, and not over the visits of one.
  bool is_across_ranks() const { return operand.find('#') != std::string::npos; }
  /// Before version 2.2, Caliper's timer counted microseconds.
  double seconds_per_value(bool has_old_timer) const;
};

/// None for an attribute whose values do not add up, such as a rate or a timestamp.
std::optional<Column> column_of(const std::string& name, const std::string& alias, const std::string& unit);

}  // namespace headroom::caliper
