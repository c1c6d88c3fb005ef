#pragma once

#include <string>

#include "analysis/views/view_plan.hpp"

namespace headroom::views {

/// With commas between thousands.
std::string grouped_number(double value, int decimals);

/// Names the values of one window: "Running", "MPI_Send", "1,024 bytes", "THREAD 1.2.1", or just the number.
class ValueLabels {
 public:
  /// All three must outlive this.
  ValueLabels(const ViewPlan& plan, const PlannedWindow& window, const Trace& trace);

  std::string operator()(double value) const;

 private:
  const std::string* event_value_label(std::int64_t value) const;
  std::string object_label(TraceLevel level, double number) const;

  const PlannedWindow& window_;
  const Trace& trace_;
  std::vector<EventType> types_;  ///< whose value labels count, the first that has one
};

}  // namespace headroom::views
