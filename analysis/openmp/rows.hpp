#pragma once

#include "analysis/base/table.hpp"

// The tables of OpenMP regions. rows.cpp describes the columns.

namespace headroom {

struct RegionFigures {
  std::string run, region, module, source;
  double instances = absent, elapsed_s = absent, ideal_s = absent, gain_s = absent, imbalance_s = absent;
  double lock_s = absent;
  double threads = absent, shortest_s = absent, longest_s = absent;
  std::string timed_by;

  double gain_pct(double run_elapsed_s) const { return 100 * gain_s / run_elapsed_s; }
};

struct RegionRow : RegionFigures {
  static const Schema schema;
};

struct RankRegionRow : RegionFigures {
  std::int64_t rank = 0;
  static const Schema schema;
};

struct BarrierRow {
  std::string run, region, function, source;
  double instances = absent, wait_s = absent;
  static const Schema schema;
};

struct OpenmpRankRow {
  std::string run;
  std::int64_t rank = 0, threads = 0;
  double serial_s = absent, region_s = absent, ideal_s = absent, gain_s = absent;
  static const Schema schema;
};

struct RegionUsageRow {
  std::string run;
  double rank = absent;
  std::string region;
  std::int64_t threads = 0;
  double elapsed_s = absent;
  std::string class_;
  static const Schema schema;
};

struct RegionDurationRow {
  std::string run;
  double rank = absent;
  std::string region;
  double from_s = absent, to_s = absent;
  std::uint64_t instances = 0;
  double elapsed_s = absent;
  std::string class_;
  static const Schema schema;
};

/// Of a whole run, from its metrics; means over ranks.
struct OpenmpTotals {
  double serial_s, region_s, ideal_s, gain_s;
  double gain_pct;  ///< of the total time
};
OpenmpTotals openmp_totals(const Tables& tables, std::string_view run);

}  // namespace headroom
