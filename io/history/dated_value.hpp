#pragma once

#include <string>

#include "analysis/regression/night.hpp"

namespace headroom {

/// One value of a series, in files that need not be in order.
struct DatedValue {
  ValueSeries series;  ///< without values and labels
  double value = absent;
  std::string date;  ///< as written
  std::string label;
  /// If a source writes all its series at once, its name: those that its latest results lack have ended.
  std::string suite;
};

}  // namespace headroom
