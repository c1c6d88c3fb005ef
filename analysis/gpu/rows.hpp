#pragma once

#include "analysis/base/table.hpp"

// The tables of GPUs. rows.cpp describes the columns.

namespace headroom {

struct GpuRow {
  std::string run, track, model;
  double busy_s = absent, span_s = absent, kernels = absent, kernel_s = absent, copies = absent;
  double copy_s = absent, exposed_copy_s = absent;
  static const Schema schema;

  /// Of its span.
  double busy_pct() const { return 100 * busy_s / span_s; }
};

struct GpuKernelRow {
  std::string run, kernel;
  std::int64_t count = 0;
  double total_s = absent, mean_s = absent, max_s = absent, share_pct = absent;
  static const Schema schema;
};

struct GpuCopyRow {
  std::string run, direction;
  std::int64_t count = 0;
  double total_s = absent, mean_s = absent, max_s = absent, bytes = absent, gb_per_s = absent;
  static const Schema schema;
};

}  // namespace headroom
