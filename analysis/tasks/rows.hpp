#pragma once

#include "analysis/base/table.hpp"

// The tables of task-based runs. rows.cpp describes the columns.

namespace headroom {

struct LabelTime {
  std::string run, runtime, label;
  double time_s = absent, share_pct = absent;
  std::int64_t intervals = 0;

  double mean_interval_us() const { return 1e6 * time_s / as_real(intervals); }
};

struct TaskTypeRow : LabelTime {
  static const Schema schema;
};

struct SubsystemRow : LabelTime {
  static const Schema schema;
};

struct CpuRow {
  std::string run, cpu, kind;
  double task_s = absent, other_s = absent, waiting_s = absent, empty_s = absent, oversubscribed_s = absent;
  std::int64_t most_threads = 0;
  static const Schema schema;
};

}  // namespace headroom
