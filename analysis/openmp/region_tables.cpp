#include "analysis/openmp/region_tables.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/loops/loop_tables.hpp"
#include "analysis/openmp/regions.hpp"
#include "analysis/openmp/rows.hpp"
#include "analysis/threads/cpu_usage.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_regions_with_histograms = 50;
constexpr std::size_t most_ranks_with_histograms = 256;
constexpr std::size_t most_barriers = 500;

double seconds_of(std::uint64_t ns) { return 1e-9 * static_cast<double>(ns); }

double region_seconds(double time, std::string_view gap, const Profile& profile) {
  return gap.empty() ? time * profile.seconds_per_unit : absent;
}

RegionFigures region_figures(const RegionProfile& row, const Profile& profile) {
  const Durations instances = row.sums.instances();
  const bool is_timed = instances.count > 0;
  const auto if_timed = [&](double value) { return is_timed ? value : absent; };
  const double elapsed_s = region_seconds(row.elapsed, region_time_gap(profile), profile);
  const double gain_s = region_seconds(row.gain, region_gain_gap(profile), profile);
  const bool knows_imbalance = !row.sums.ns_by_working_threads.empty();
  const double imbalance_s = is_absent(gain_s) ? gain_s
                             : !is_timed       ? std::fmin(row.imbalance * profile.seconds_per_unit, gain_s)
                             : knows_imbalance
                                 ? std::min(seconds_of(row.sums.imbalance_ns) / row.ranks, gain_s)
                                 : absent;
  const bool knows_locks = is_timed && !is_absent(imbalance_s) && !row.is_imported;
  return {.region = row.function.name,
          .module = row.function.module,
          .source = source_text(row.function.source),
          .instances = is_timed ? static_cast<double>(instances.count) / row.ranks : row.instances,
          .elapsed_s = elapsed_s,
          .ideal_s = elapsed_s - gain_s,
          .gain_s = gain_s,
          .imbalance_s = imbalance_s,
          .lock_s =
              knows_locks ? std::min(seconds_of(row.sums.lock_ns) / row.ranks, gain_s - imbalance_s) : absent,
          .threads = if_timed(row.sums.largest_team()),
          .shortest_s = if_timed(seconds_of(instances.shortest_ns)),
          .longest_s = if_timed(seconds_of(instances.longest_ns)),
          .timed_by = row.is_imported ? "the source tool"
                      : is_timed      ? "probe"
                                      : "samples"};
}

Table barriers_table(const Profile& profile) {
  std::vector<BarrierRow> rows;
  for (const BarrierProfile& row : profile.barriers | std::views::take(most_barriers))
    rows.push_back({.region = row.region,
                    .function = row.function,
                    .source = row.source,
                    .instances = row.instances,
                    .wait_s = row.wait_s});
  return rows;
}

Table openmp_ranks_table(const Profile& profile, const RunInfo& info) {
  std::vector<OpenmpRankRow> rows;
  for (const RankRegions& row : profile.rank_regions) {
    const double region_s = region_seconds(row.elapsed, region_time_gap(profile), profile);
    const double gain_s = region_seconds(row.gain, region_gain_gap(profile), profile);
    const bool knows_serial = info.elapsed_gap.empty() && !info.summary.contains("filter");
    rows.push_back({.rank = row.rank,
                    .threads = row.threads,
                    .serial_s = knows_serial ? std::fdim(row.unpaused_s, region_s) : absent,
                    .region_s = region_s,
                    .ideal_s = region_s - gain_s,
                    .gain_s = gain_s});
  }
  return rows;
}

Table rank_regions_table(const Profile& profile) {
  std::vector<RankRegionRow> rows;
  for (const RankRegions& rank : profile.rank_regions) {
    for (const RegionProfile& region : rank.top)
      rows.emplace_back(RankRegionRow{region_figures(region, profile)}).rank = rank.rank;
  }
  return rows;
}

class RegionHistograms {
 public:
  explicit RegionHistograms(const UsageThresholds& thresholds) : thresholds_(thresholds) {}

  void add(double rank, const RegionProfile& region) {
    add_usage(rank, region);
    add_durations(rank, region);
  }

  std::vector<RegionUsageRow> usage;
  std::vector<RegionDurationRow> durations;

 private:
  /// Short phases are sampled, so the levels give the shares of a total that is known exactly.
  void add_usage(double rank, const RegionProfile& region) {
    double all_ns = 0;
    for (const auto& [threads, ns] : region.sums.ns_by_working_threads) all_ns += static_cast<double>(ns);
    const auto team = static_cast<int>(region.sums.largest_team());
    for (const auto& [threads, ns] : region.sums.ns_by_working_threads) {
      const UsageClass usage_is = usage_class(static_cast<int>(threads), team, thresholds_);
      usage.push_back({.rank = rank,
                       .region = region.function.name,
                       .threads = threads,
                       .elapsed_s = seconds_of(ns) * region.elapsed / all_ns,
                       .class_ = std::string(usage_class_names[static_cast<std::size_t>(usage_is)])});
    }
  }

  void add_durations(double rank, const RegionProfile& region) {
    const Durations all = region.sums.instances();
    for (const auto& [bin, in_bin] : region.sums.instances_by_bin) {
      const double mean_s = seconds_of(in_bin.sum_ns) / static_cast<double>(in_bin.count);
      const double way =
          (mean_s - seconds_of(all.shortest_ns)) / seconds_of(all.longest_ns - all.shortest_ns);
      durations.push_back({.rank = rank,
                           .region = region.function.name,
                           .from_s = bin == 0 ? 0 : seconds_of(duration_edges_ns[bin - 1]),
                           .to_s = seconds_of(duration_edges_ns[bin]),
                           .instances = in_bin.count,
                           .elapsed_s = seconds_of(in_bin.sum_ns),
                           .class_ = in_bin.count == all.count ? "good"
                                     : way < 0.2               ? "fast"
                                     : way > 0.8               ? "slow"
                                                               : "good"});
    }
  }

  UsageThresholds thresholds_;
};

RegionHistograms region_histograms(const Profile& profile, const HotspotOptions& options) {
  RegionHistograms histograms(options.thresholds);
  for (const RegionProfile& region : profile.regions | std::views::take(most_regions_with_histograms))
    histograms.add(absent, region);
  if (profile.rank_regions.size() < 2) return histograms;
  std::vector<const RankRegions*> ranks;
  ranks.reserve(profile.rank_regions.size());
  for (const RankRegions& rank : profile.rank_regions) ranks.push_back(&rank);
  std::ranges::stable_sort(ranks, std::greater{}, &RankRegions::gain);
  ranks.resize(std::min(ranks.size(), most_ranks_with_histograms));
  std::ranges::sort(ranks, {}, &RankRegions::rank);
  for (const RankRegions* rank : ranks) {
    for (const RegionProfile& region : rank->top) histograms.add(rank->rank, region);
  }
  return histograms;
}

}  // namespace

std::vector<Table> region_tables(const Profile& profile, const RunInfo& info, const HotspotOptions& options) {
  std::vector<RegionRow> regions;
  if (!profile.gaps.regions.empty()) return {regions};
  regions.reserve(profile.regions.size());
  for (const RegionProfile& row : profile.regions) regions.push_back({region_figures(row, profile)});
  std::vector<Table> tables{regions};
  const RegionHistograms histograms = region_histograms(profile, options);
  const auto add = [&](Table table) {
    if (table.size() > 0) tables.push_back(std::move(table));
  };
  add(barriers_table(profile));
  add(openmp_ranks_table(profile, info));
  add(rank_regions_table(profile));
  add(histograms.usage);
  add(histograms.durations);
  return tables;
}

}  // namespace headroom
