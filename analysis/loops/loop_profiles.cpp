#include "analysis/loops/loop_profiles.hpp"

#include <algorithm>
#include <span>

#include "analysis/loops/rows.hpp"
#include "analysis/runs/results.hpp"

namespace headroom {
namespace {

/// Holds the values in (above, up_to]; the one without limits holds those that are unknown.
struct LoopBucket {
  std::string_view label;
  double above = absent;
  double up_to = absent;

  bool holds(double value) const {
    value *= 1 - 1e-12;  // so that rounding cannot lift it off an edge
    return is_absent(above) ? is_absent(value) : above < value && value <= up_to;
  }
};

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr LoopBucket coverage_buckets[] = {{">8%", 8, unbounded},
                                           {"4-8%", 4, 8},
                                           {"2-4%", 2, 4},
                                           {"1-2%", 1, 2},
                                           {"0.5-1%", 0.5, 1},
                                           {"0.25-0.5%", 0.25, 0.5},
                                           {"0.125-0.25%", 0.125, 0.25},
                                           {"<0.125%", 0, 0.125}};
constexpr LoopBucket path_buckets[] = {
    {"1", 0, 1},       {"2", 1, 2},       {"3-4", 2, 4},          {"5-8", 4, 8}, {"9-16", 8, 16},
    {"17-32", 16, 32}, {"33-64", 32, 64}, {">64", 64, unbounded}, {"unknown"}};
constexpr LoopBucket trip_buckets[] = {{"1-10", 0, 10},     {"10-25", 10, 25},        {"25-50", 25, 50},
                                       {"50-100", 50, 100}, {">100", 100, unbounded}, {"unknown"}};

}  // namespace

Table loop_profiles(const std::string& run, const Profile& profile) {
  std::vector<LoopProfileRow> rows;
  const double total = profile.total();
  if (!profile.gaps.loops.empty() || !(total > 0)) return rows;

  const auto coverage_pct = [&](const LoopProfile& row) { return 100 * row.self / total; };
  const auto add = [&](std::string_view name, LoopLevel lowest, LoopLevel highest,
                       std::span<const LoopBucket> buckets, const auto& value_of) {
    double cumulative_pct = 0;
    for (const LoopBucket& bucket : buckets) {
      int count = 0;
      double sum_pct = 0;
      for (const LoopProfile& row : profile.loops) {
        if (row.loop.level < lowest || row.loop.level > highest || !bucket.holds(value_of(row))) continue;
        ++count;
        sum_pct += coverage_pct(row);
      }
      rows.push_back({.run = run,
                      .profile = std::string(name),
                      .bucket = std::string(bucket.label),
                      .loops = count,
                      .coverage_pct = sum_pct,
                      .cumulative_pct = cumulative_pct += sum_pct});
    }
  };
  using enum LoopLevel;
  add("innermost", single, innermost, coverage_buckets, coverage_pct);
  add("inbetween", inbetween, inbetween, coverage_buckets, coverage_pct);
  add("outermost", outermost, outermost, coverage_buckets, coverage_pct);
  add("all", single, outermost, coverage_buckets, coverage_pct);
  add("paths", single, innermost, path_buckets, [](const LoopProfile& row) { return row.loop.paths; });
  add("trips", single, innermost, trip_buckets, [](const LoopProfile& row) { return row.trips; });
  return rows;
}

}  // namespace headroom
