#pragma once

#include <algorithm>

#include "analysis/base/table.hpp"

// The tables of what threads did, and when. rows.cpp describes the columns.

namespace headroom {

struct ThreadRow {
  std::string run;
  std::int64_t rank = 0, tid = 0, is_working = 0;
  std::optional<std::int64_t> is_driver;
  std::uint64_t samples = 0;
  double cpu_s = absent, work_s = absent, mpi_s = absent, spin_s = absent, overhead_s = absent;
  double system_s = absent, wait_s = absent, preempted_s = absent, waits = absent, kernel_s = absent;
  static const Schema schema;

  /// The rest of `cpu_s`: in the OpenMP and pthread libraries.
  double threading_runtime_s() const { return std::max(cpu_s - work_s - mpi_s, 0.0); }
  /// The part of `system_s` that `cpu_s` lacks.
  double unsampled_system_s() const { return is_absent(kernel_s) ? system_s : absent; }
};

struct WallTimeRow {
  std::string run, kind;
  double seconds = absent, pct = absent;
  static const Schema schema;
};

struct WallPlaceRow {
  std::string run, kind, module, function, source, call;
  double seconds = absent, pct = absent, blocked_s = absent, longest_s = absent;
  std::string place;
  static const Schema schema;
};

struct CpuUseRow {
  std::string run, use;
  double cpu_s = absent;
  static const Schema schema;
};

struct CpuUsageRow {
  std::string run;
  std::int64_t level = 0;
  double elapsed_s = absent;
  std::string class_;
  double cpus = absent;
  static const Schema schema;
};

struct EffectiveUsageRow {
  std::string run, class_;
  double effective_s = absent;
  static const Schema schema;
};

struct ActivityRow {
  std::string run, track;
  double rank = absent, tid = absent, begin_s = absent, end_s = absent;
  std::int64_t work_pct = 0, mpi_pct = 0, spin_pct = 0, wait_pct = 0;
  std::string call, function;
  static const Schema schema;
};

struct TimelineUsageRow {
  std::string run;
  double begin_s = absent, end_s = absent, effective_cpus = absent;
  static const Schema schema;
};

struct IntervalRow {
  std::string run, track;
  double rank = absent, tid = absent;
  std::string name;
  double begin_s = absent, end_s = absent;
  static const Schema schema;
};

struct WaitRow {
  std::string run, function, caller, source;
  std::uint64_t count = 0;
  double wait_s = absent, longest_s = absent;
  std::string callers;
  static const Schema schema;
};

struct CreationRow {
  std::string run, kind, function, caller, source;
  std::uint64_t count = 0;
  std::string callers;
  static const Schema schema;
};

struct IttTaskRow {
  std::string run, domain, task;
  std::uint64_t count = 0;
  double time_s = absent, shortest_s = absent, longest_s = absent;
  static const Schema schema;

  double mean_s() const { return time_s / as_real(count); }
};

struct IttFrameRow {
  std::string run, domain;
  std::uint64_t frames = 0;
  double time_s = absent, frames_per_s = absent;
  std::uint64_t slow = 0, good = 0, fast = 0;
  static const Schema schema;
};

struct FrameRateRow {
  std::string run, domain;
  double from_per_s = absent, to_per_s = absent;
  std::uint64_t frames = 0;
  std::string class_;
  static const Schema schema;
};

}  // namespace headroom
