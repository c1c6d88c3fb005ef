#include "analysis/hotspots/region_tables.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/hotspots/cpu_usage.hpp"
#include "analysis/hotspots/loop_tables.hpp"
#include "analysis/hotspots/regions.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_regions_with_histograms = 50;
constexpr std::size_t most_ranks_with_histograms = 256;
constexpr std::size_t most_barriers = 500;

double seconds_of(std::uint64_t ns) { return 1e-9 * static_cast<double>(ns); }

double region_seconds(double time, std::string_view gap, const Profile& profile) {
  return gap.empty() ? time * profile.seconds_per_unit : absent;
}

Column region_column() { return text_column("region", "the function that holds its body"); }

std::vector<Column> region_columns() {
  return {region_column(),
          text_column("module", "base name of the binary"),
          text_column("source", "file and lines"),
          real_column("instances", "", "how often it ran"),
          real_column("elapsed_s", "s", "fork to join; from samples, the work of its busiest thread"),
          real_column("ideal_s", "s", "if all threads had equal work, and the runtime took no time"),
          real_column("gain_s", "s", "elapsed_s - ideal_s"),
          real_column("imbalance_s", "s", "the part of gain_s that unequal work causes"),
          real_column("lock_s", "s", "the part that locks, critical sections and ordered loops cause"),
          real_column("threads", "", "of its largest team"),
          real_column("shortest_s", "s", "of one instance"),
          real_column("longest_s", "s", "of one instance"),
          text_column("timed_by", "probe, samples or the source tool")};
}

std::vector<Cell> region_cells(const RegionProfile& row, const Profile& profile) {
  const Durations instances = row.sums.instances();
  const bool is_timed = instances.count > 0;
  const auto if_timed = [&](double value) { return is_timed ? value : absent; };
  const double elapsed_s = region_seconds(row.elapsed, region_time_gap(profile), profile);
  const double gain_s = region_seconds(row.gain, region_gain_gap(profile), profile);
  const bool knows_imbalance = !row.sums.ns_by_working_threads.empty();
  const double imbalance_s = !is_timed || is_absent(gain_s) ? gain_s
                             : knows_imbalance
                                 ? std::min(seconds_of(row.sums.imbalance_ns) / row.ranks, gain_s)
                                 : absent;
  const bool knows_locks = is_timed && !is_absent(imbalance_s) && !profile.summary.contains("measured_by");
  return {row.function.name,
          row.function.module,
          source_text(row.function.source),
          if_timed(static_cast<double>(instances.count) / row.ranks),
          elapsed_s,
          elapsed_s - gain_s,
          gain_s,
          imbalance_s,
          knows_locks ? std::min(seconds_of(row.sums.lock_ns) / row.ranks, gain_s - imbalance_s) : absent,
          if_timed(row.sums.largest_team()),
          if_timed(seconds_of(instances.shortest_ns)),
          if_timed(seconds_of(instances.longest_ns)),
          !is_timed                                 ? "samples"
          : profile.summary.contains("measured_by") ? "the source tool"
                                                    : "probe"};
}

Table barriers_table(const Profile& profile) {
  Table table(
      "barriers", "The barriers inside OpenMP regions, without the one that ends each; means over ranks",
      {region_column(), text_column("function", "that holds the barrier"),
       text_column("source", "file and line"), real_column("instances", "", "how often a team passed it"),
       real_column("wait_s", "s", "of the mean thread; part of the region's gain_s")});
  for (const BarrierProfile& row : profile.barriers | std::views::take(most_barriers))
    table.add_row({row.region, row.function, row.source, row.instances, row.wait_s});
  return table;
}

Table openmp_ranks_table(const Profile& profile) {
  Table table(
      "openmp_ranks", "Each rank's time inside and outside OpenMP regions",
      {integer_column("rank", "", "its MPI rank"), integer_column("threads", "", "of its largest team"),
       real_column("serial_s", "s", "its wall time outside regions and pauses"),
       real_column("region_s", "s", "in regions"),
       real_column("ideal_s", "s", "if all threads had equal work, and the runtime took no time"),
       real_column("gain_s", "s", "region_s - ideal_s")});
  for (const RankRegions& row : profile.rank_regions) {
    const double region_s = region_seconds(row.elapsed, region_time_gap(profile), profile);
    const double gain_s = region_seconds(row.gain, region_gain_gap(profile), profile);
    const bool knows_serial = profile.gaps.elapsed.empty() && !profile.summary.contains("filter");
    table.add_row({row.rank, row.threads, knows_serial ? std::fdim(row.unpaused_s, region_s) : absent,
                   region_s, region_s - gain_s, gain_s});
  }
  return table;
}

Table rank_regions_table(const Profile& profile) {
  std::vector<Column> columns = region_columns();
  columns.insert(columns.begin(), integer_column("rank", "", "its MPI rank"));
  Table table("rank_regions", "The five OpenMP regions of each rank with the most to gain",
              std::move(columns));
  for (const RankRegions& rank : profile.rank_regions) {
    for (const RegionProfile& region : rank.top) {
      std::vector<Cell> cells{rank.rank};
      std::ranges::copy(region_cells(region, profile), std::back_inserter(cells));
      table.add_row(std::move(cells));
    }
  }
  return table;
}

class RegionHistograms {
 public:
  explicit RegionHistograms(const UsageThresholds& thresholds) : thresholds_(thresholds) {}

  void add(double rank, const RegionProfile& region) {
    add_usage(rank, region);
    add_durations(rank, region);
  }

  Table usage{"region_usage",
              "The time of OpenMP regions by the number of their threads that worked at once",
              {real_column("rank", "", "absent for the mean over ranks"), region_column(),
               integer_column("threads", "", "working"), real_column("elapsed_s", "s", "time with that many"),
               text_column("class", "idle, poor, ok or ideal, against the region's largest team")}};
  Table durations{"region_durations",
                  "The instances of OpenMP regions by their duration",
                  {real_column("rank", "", "absent for the sum over ranks"), region_column(),
                   real_column("from_s", "s", "exclusive"), real_column("to_s", "s", "inclusive"),
                   integer_column("instances", "", "in the bin"), real_column("elapsed_s", "s", "their sum"),
                   text_column("class",
                               "fast, good or slow: whether their mean lies below 20% or above 80% of "
                               "the way from the shortest to the longest")}};

 private:
  /// Short phases are sampled, so the levels give the shares of a total that is known exactly.
  void add_usage(double rank, const RegionProfile& region) {
    double all_ns = 0;
    for (const auto& [threads, ns] : region.sums.ns_by_working_threads) all_ns += static_cast<double>(ns);
    const auto team = static_cast<int>(region.sums.largest_team());
    for (const auto& [threads, ns] : region.sums.ns_by_working_threads) {
      const UsageClass usage_is = usage_class(static_cast<int>(threads), team, thresholds_);
      usage.add_row({rank, region.function.name, threads, seconds_of(ns) * region.elapsed / all_ns,
                     usage_class_names[static_cast<std::size_t>(usage_is)]});
    }
  }

  void add_durations(double rank, const RegionProfile& region) {
    const Durations all = region.sums.instances();
    for (const auto& [bin, in_bin] : region.sums.instances_by_bin) {
      const double mean_s = seconds_of(in_bin.sum_ns) / static_cast<double>(in_bin.count);
      const double way =
          (mean_s - seconds_of(all.shortest_ns)) / seconds_of(all.longest_ns - all.shortest_ns);
      durations.add_row({rank, region.function.name, bin == 0 ? 0 : seconds_of(duration_edges_ns[bin - 1]),
                         seconds_of(duration_edges_ns[bin]), in_bin.count, seconds_of(in_bin.sum_ns),
                         in_bin.count == all.count ? "good"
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

std::vector<Table> region_tables(const Profile& profile, const HotspotOptions& options) {
  std::vector<Table> tables{{"regions", "OpenMP parallel regions; means over ranks", region_columns()}};
  if (!profile.gaps.regions.empty()) return tables;
  for (const RegionProfile& row : profile.regions) tables.front().add_row(region_cells(row, profile));
  const RegionHistograms histograms = region_histograms(profile, options);
  for (const Table& table : {barriers_table(profile), openmp_ranks_table(profile),
                             rank_regions_table(profile), histograms.usage, histograms.durations}) {
    if (table.size() > 0) tables.push_back(table);
  }
  return tables;
}

}  // namespace headroom
