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
  /// The program or the folder that it comes from, which tells series of one name apart.
  std::string source;
  /// The source writes all its series every night, so one that its later results lack has ended.
  bool is_of_suite = false;

  /// It stands for a run of its source that gave no result at all.
  bool is_empty_night() const { return series.name.empty() && is_of_suite; }
};

}  // namespace headroom
