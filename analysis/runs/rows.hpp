#pragma once

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/table.hpp"

// The tables that every run has. rows.cpp describes the columns.

namespace headroom {

struct RunRow {
  std::string run, name, source;
  std::optional<std::int64_t> ranks, threads;
  double resources = absent;
  std::string doubt, path;
  static const Schema schema;
};

struct SummaryRow {
  std::string run, key, value;
  static const Schema schema;
};

struct MetricRow {
  std::string run, metric;
  double value = absent, reported = absent;
  std::string doubt, reason;
  static const Schema schema;
};

struct EventRow {
  std::string run, event;
  std::uint64_t samples = 0, period_sum = 0;
  static const Schema schema;
};

}  // namespace headroom
