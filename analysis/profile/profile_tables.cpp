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
#include "analysis/loops/streams.hpp"
#include "analysis/openmp/region_tables.hpp"
#include "analysis/profile/profile_metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/rows.hpp"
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

/// Sets the source tool's own figures beside ours.
Table with_reported(std::vector<MetricRow> metrics, const Profile& profile, Diagnostics& diagnostics) {
  for (MetricRow& row : metrics) {
    const auto found = profile.reported.find(row.metric);
    if (found == profile.reported.end() || is_absent(found->second.value)) continue;
    const ReportedFigure& figure = found->second;
    if (figure.can_stand_in && is_absent(row.value) && std::isfinite(figure.value))
      row = {.run = row.run, .metric = row.metric, .value = figure.value};
    row.reported = figure.value;
    if (!figure.code.empty() && !(std::abs(row.value - figure.value) <= 0.05))
      diagnostics.add(Severity::note, figure.code, figure.explanation);
  }
  return metrics;
}

void score_array_accesses(Profile& profile) {
  for (LoopProfile& loop : profile.loops) {
    Reals scores;
    for (const StreamCounts& streams : loop.streams_of_path) scores.push_back(array_access_pct(streams));
    std::erase_if(scores, is_absent);
    if (!scores.empty())
      loop.cost.array_access_pct =
          std::accumulate(scores.begin(), scores.end(), 0.0) / as_real(scores.size());
  }
}

}  // namespace

Tables profile_tables(const std::string& run, Profile& profile, RunInfo& info,
                      const HotspotOptions& options) {
  score_array_accesses(profile);
  qualify_namesakes(profile);
  sort_hottest_first(profile);
  if (!profile.calls.is_empty()) {
    info.summary["attribution"] = fmt::format(
        "{}, inlining {}, {}", stack_mode_names[static_cast<std::size_t>(options.stack_mode)],
        options.shows_inlined ? "on" : "off", loop_mode_names[static_cast<std::size_t>(options.loop_mode)]);
  }

  Tables tables = profile_metrics(run, profile);
  tables.replace(with_reported(tables.rows<MetricRow>(), profile, info.diagnostics));
  if (const auto& scaling = profile.reported_scaling)
    tables.add(std::vector<ReportedScalingRow>{
        {.run = run, .reference_s = scaling->reference_s, .speedup = scaling->speedup, .gap = scaling->gap}});
  tables.add(loop_profiles(run, profile));
  const ProfileScale scale(profile);
  for (const Table& table :
       {events_table(profile), threads_table(profile, scale), loops_table(profile), listings_table(profile),
        compile_options_table(profile, scale), lines_table(profile), instructions_table(profile),
        cpu_usage_table(profile.usage, options), timeline_table(profile.timeline),
        timeline_usage_table(profile.timeline)})
    tables.add(of_run(run, table));
  for (const Table& table : region_tables(profile, options)) tables.add(of_run(run, table));
  for (const Table& table : call_tables(profile, options)) tables.add(of_run(run, table));
  return tables;
}

}  // namespace headroom
