#include "analysis/profile/profile_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "analysis/calls/call_trees.hpp"
#include "analysis/calls/function_bodies.hpp"
#include "analysis/calls/namesakes.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/compilers/compile_options.hpp"
#include "analysis/loops/loop_profiles.hpp"
#include "analysis/loops/loop_tables.hpp"
#include "analysis/openmp/region_tables.hpp"
#include "analysis/profile/profile_metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/cpu_usage.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/threads/timeline.hpp"

namespace headroom {
namespace {

void sort_hottest_first(Profile& profile) {
  std::ranges::sort(profile.functions, {}, [&](const FunctionProfile& row) {
    return std::tuple(-row.self, -or_zero(row.total), std::string_view(row.place.module),
                      std::string_view(row.place.symbol), std::string_view(row.place.name),
                      std::string_view(row.place.qualifier));
  });
  std::ranges::sort(profile.loops, {}, [&](const LoopProfile& row) {
    return std::tuple(-row.self, -or_zero(row.total), std::string_view(row.function.module), row.loop.header);
  });
  std::ranges::sort(profile.regions, {}, [](const RegionProfile& row) {
    return std::tuple(-row.gain, -row.elapsed, std::string_view(row.function.module),
                      std::string_view(row.function.name));
  });
  std::ranges::stable_sort(profile.units, std::greater{}, &UnitProfile::self);
}

Table summary_table(const Profile& profile) {
  std::vector<SummaryRow> rows;
  std::map<std::string, std::string> rest = profile.summary;
  std::erase_if(rest, [](const auto& entry) { return entry.second.empty(); });
  for (const SummaryKey& known : summary_keys()) {
    if (auto entry = rest.extract(std::string(known.key)))
      rows.push_back({.key = entry.key(), .value = entry.mapped()});
  }
  for (const auto& [key, value] : rest) rows.push_back({.key = key, .value = value});
  return Table(rows).with_description(column_name(&SummaryRow::value), "as text");
}

Table events_table(const Profile& profile) {
  std::vector<EventRow> rows;
  for (const EventTotal& event : profile.events)
    rows.push_back({.event = event.name, .samples = event.weight.samples, .period_sum = event.weight.period});
  return rows;
}

Table threads_table(const Profile& profile, const ProfileScale& scale) {
  std::vector<ThreadRow> rows;
  if (!profile.gaps.threads.empty()) return rows;
  for (const ThreadProfile& row : profile.threads) {
    const CategoryTimes& times = row.category_times;
    const auto seconds_in = [&](bool (*test)(CpuUse)) {
      return row.use_times ? scale.seconds(time_of(*row.use_times, test)) : absent;
    };
    rows.push_back({.rank = row.rank,
                    .tid = row.tid,
                    .is_working = row.is_working,
                    .is_driver = row.driving_alone_share ? 1 : 0,
                    .samples = row.samples,
                    .cpu_s = scale.seconds(std::accumulate(times.begin(), times.end(), 0.0)),
                    .work_s = scale.seconds(work_time(times)),
                    .mpi_s = scale.seconds(times[index_of(Category::mpi)]),
                    .spin_s = seconds_in(is_spin),
                    .overhead_s = seconds_in(is_overhead),
                    .system_s = profile.gaps.seconds.empty() ? row.system_s : absent,
                    .wait_s = row.wait_s,
                    .preempted_s = row.preempted_s,
                    .waits = row.waits});
  }
  return rows;
}

Table functions_table(const Profile& profile, const ProfileScale& scale) {
  std::vector<FunctionRow> rows;
  for (const FunctionProfile& row : profile.functions) {
    const FunctionPlace& place = row.place;
    rows.push_back({.module = place.module,
                    .function = place.name,
                    .samples = row.samples,
                    .self_s = scale.seconds(row.self),
                    .self_pct = scale.percent(row.self),
                    .total_s = scale.seconds(row.total),
                    .total_pct = scale.percent(row.total),
                    .spin_s = scale.seconds(row.spin),
                    .overhead_s = scale.seconds(row.overhead),
                    .category = std::string(category_names[index_of(place.category)]),
                    .source = source_text(place.source),
                    .symbol = place.symbol,
                    .build_id = place.build_id,
                    .qualifier = place.qualifier,
                    .file = place.origin.file});
  }
  return rows;
}

Table compile_options_table(const Profile& profile, const ProfileScale& scale) {
  std::vector<CompileOptionsRow> rows;
  for (const UnitProfile& row : profile.units) {
    const OptionsReview review = review_options(row.unit);
    rows.push_back({.module = row.module,
                    .file = row.unit.file,
                    .coverage_pct = scale.percent(row.self),
                    .score_pct = review.score_pct,
                    .is_optimised = review.is_optimised,
                    .issues = fmt::format("{}", fmt::join(review.issues, "; ")),
                    .compiler = row.unit.compiler,
                    .flags = row.unit.flags});
  }
  return rows;
}

Table with_reported(std::vector<MetricRow> metrics, const Profile& profile) {
  for (MetricRow& row : metrics) {
    const auto found = profile.reported.find(row.metric);
    if (found != profile.reported.end()) row.reported = found->second;
  }
  return metrics;
}

}  // namespace

Tables profile_tables(const std::string& run, RunEntry entry, Profile profile,
                      const HotspotOptions& options) {
  qualify_namesakes(profile);
  sort_hottest_first(profile);
  entry.ranks = profile.ranks;
  entry.threads = profile.working_threads == 0 && !profile.gaps.threads.empty()
                      ? -1
                      : profile.working_threads;  // unknown
  entry.has_all_threads = !profile.diagnostics.contains("missing_ranks");
  entry.doubt = profile.doubt;
  if (!profile.stacks.empty()) {
    profile.summary["attribution"] = fmt::format(
        "{}, inlining {}, {}", stack_mode_names[static_cast<std::size_t>(options.stack_mode)],
        options.shows_inlined ? "on" : "off", loop_mode_names[static_cast<std::size_t>(options.loop_mode)]);
  }

  Tables tables = profile_metrics(run, profile);
  tables.replace(with_reported(tables.rows<MetricRow>(), profile));
  tables.add(runs_table(run, entry));
  tables.add(loop_profiles(run, profile));
  const ProfileScale scale(profile);
  for (const Table& table :
       {summary_table(profile), events_table(profile), threads_table(profile, scale),
        functions_table(profile, scale), loops_table(profile), listings_table(profile),
        compile_options_table(profile, scale), lines_table(profile), instructions_table(profile),
        cpu_usage_table(profile.usage, options), timeline_table(profile.timeline),
        timeline_usage_table(profile.timeline), profile.diagnostics.table()})
    tables.add(of_run(run, table));
  for (const Table& table : region_tables(profile, options)) tables.add(of_run(run, table));
  for (const Table& table : call_tree_tables(profile, attribute_stacks(profile, options)))
    tables.add(of_run(run, table));
  return tables;
}

}  // namespace headroom
