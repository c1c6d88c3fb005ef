#include "analysis/threads/cpu_usage.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/threads/rows.hpp"
#include "analysis/threads/run_clock.hpp"
#include "analysis/threads/working_threads.hpp"

namespace headroom {
namespace {

RunClock usage_clock(const SampledRun& run) {
  unsigned bin_bits = 0;
  for (const auto& [clock, series] : run.effective_by_clock) bin_bits = std::max(bin_bits, series.bin_bits());
  for (const auto& [clock, series] : run.phase.counted_by_clock)
    bin_bits = std::max(bin_bits, series.bin_bits());
  return {run, most_usage_bins, bin_bits};
}

/// By bin, summed over the clocks.
Reals seconds_by_bin(const std::map<std::string, TimeSeries>& by_clock, const RunClock& clock) {
  Reals seconds(clock.bins());
  for (const auto& [name, fine] : by_clock) {
    const TimeSeries series = fine.widened(clock.bin_bits());
    const std::uint64_t first_bin = clock.first_bin(name);
    for (std::size_t bin = 0; bin < clock.bins(); ++bin)
      seconds[bin] += 1e-9 * static_cast<double>(series.ns_in_bin(first_bin + bin));
  }
  return seconds;
}

/// For each bin of the clock; none if the samples have no times.
std::vector<int> usage_levels(const SampledRun& run, const RunClock& clock) {
  if (run.effective_by_clock.empty()) return {};
  const Reals effective_s = seconds_by_bin(run.effective_by_clock, clock);
  std::vector<int> levels(clock.bins());
  const double bin_s = 1e-9 * std::exp2(clock.bin_bits());
  for (std::size_t bin = 0; bin < levels.size(); ++bin) {
    // The first and the last bin may be so short that a sample's time in them says nothing.
    const double width_s = std::max(clock.edge_s(bin + 1) - clock.edge_s(bin), bin_s / 2);
    levels[bin] = static_cast<int>(std::min(std::round(effective_s[bin] / width_s), 1e7));
  }
  return levels;
}

/// A job with one thread on each core uses its allocation fully, though the cores' other CPUs are idle.
int allocated_cpus(const SampledRun& run) {
  std::set<std::pair<std::string_view, int>> cpus;
  std::set<std::pair<std::string_view, int>> cores;
  std::size_t threads = 0;
  for (const auto& [rank, summary] : run.ranks) {
    if (summary.core_of_cpu.empty()) return 0;
    threads += working_threads(summary).size();
    for (const auto& [cpu, core] : summary.core_of_cpu) {
      cpus.emplace(summary.host, cpu);
      cores.emplace(summary.host, core);
    }
  }
  return static_cast<int>(threads <= cores.size() ? cores.size() : cpus.size());
}

}  // namespace

UsageClass usage_class(int level, int cpus, const UsageThresholds& thresholds) {
  if (level == 0) return UsageClass::idle;
  const double share = static_cast<double>(level) / cpus;
  return static_cast<UsageClass>(
      1 + std::ranges::count_if(thresholds, [&](double from) { return from <= share; }));
}

CpuUsage cpu_usage(const SampledRun& run) {
  CpuUsage usage{allocated_cpus(run)};
  const RunClock clock = usage_clock(run);
  const Reals counted_s = seconds_by_bin(run.phase.counted_by_clock, clock);
  const bool is_cut =
      std::ranges::all_of(run.ranks, [](const auto& entry) { return entry.second.left_out_ns > 0; });
  double all_s = 0;
  for (std::size_t bin = 0; const int level : usage_levels(run, clock)) {
    const double seconds =
        std::min(clock.edge_s(bin + 1) - clock.edge_s(bin), is_cut ? counted_s[bin] : HUGE_VAL);
    if (!is_cut || seconds > 0) usage.seconds_at_level[level] += seconds;
    all_s += seconds;
    ++bin;
  }
  // Phases that ranks pass at different times cover more than the total time.
  double longest_s = 0;
  for (const auto& [rank, summary] : run.ranks)
    longest_s = std::max(longest_s, 1e-9 * as_real(summary.counted_ns()));
  if (run.phase.has_short_stretches || (is_cut && all_s > 1.1 * longest_s)) usage.seconds_at_level.clear();
  return usage;
}

WindowsByClock times_of_classes(const SampledRun& run, const std::vector<UsageClass>& classes,
                                const HotspotOptions& options) {
  const int cpus = options.cpus > 0 ? options.cpus : allocated_cpus(run);
  const RunClock clock = usage_clock(run);
  const std::vector<int> levels = usage_levels(run, clock);
  WindowsByClock windows;
  for (const auto& [name, span] : clock.spans()) {
    std::vector<TimeSpan>& found = windows[name];
    for (std::size_t bin = 0; bin < levels.size() && cpus > 0; ++bin) {
      if (std::ranges::find(classes, usage_class(levels[bin], cpus, options.thresholds)) == classes.end())
        continue;
      const std::uint64_t begin_ns = (clock.first_bin(name) + bin) << clock.bin_bits();
      if (found.empty() || found.back().end_ns + 1 != begin_ns) found.push_back({begin_ns});
      found.back().end_ns = begin_ns + (std::uint64_t{1} << clock.bin_bits()) - 1;
    }
  }
  return windows;
}

Table cpu_usage_table(const CpuUsage& usage, const HotspotOptions& options) {
  std::vector<CpuUsageRow> rows;
  const int cpus = options.cpus > 0 ? options.cpus : usage.cpus;
  rows.reserve(usage.seconds_at_level.size());
  for (const auto& [level, seconds] : usage.seconds_at_level) {
    rows.push_back(
        {.level = level,
         .elapsed_s = seconds,
         .class_ = std::string(
             cpus > 0
                 ? usage_class_names[static_cast<std::size_t>(usage_class(level, cpus, options.thresholds))]
                 : ""),
         .cpus = cpus > 0 ? cpus : absent});
  }
  return rows;
}

}  // namespace headroom
