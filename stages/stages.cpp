#include "stages/stages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/call_paths/counter_tables.hpp"
#include "analysis/call_paths/path_mpi.hpp"
#include "analysis/call_paths/path_profile.hpp"
#include "analysis/call_paths/path_regions.hpp"
#include "analysis/call_paths/path_wall_time.hpp"
#include "analysis/call_paths/summed_findings.hpp"
#include "analysis/calls/call_stacks.hpp"
#include "analysis/calls/call_trees.hpp"
#include "analysis/calls/caller_tables.hpp"
#include "analysis/calls/function_bodies.hpp"
#include "analysis/calls/namesakes.hpp"
#include "analysis/calls/own_code.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/comparison/matched_tables.hpp"
#include "analysis/energy/energy_tables.hpp"
#include "analysis/energy/rows.hpp"
#include "analysis/gpu/gpu_tables.hpp"
#include "analysis/loops/loop_coverage.hpp"
#include "analysis/loops/loop_profiles.hpp"
#include "analysis/loops/loop_tables.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/factor_findings.hpp"
#include "analysis/mpi/factors.hpp"
#include "analysis/mpi/mpi_tables.hpp"
#include "analysis/mpi/recorded_use.hpp"
#include "analysis/mpi/trace_use.hpp"
#include "analysis/openmp/region_tables.hpp"
#include "analysis/openmp/regions.hpp"
#include "analysis/profile/named_samples.hpp"
#include "analysis/profile/profile_metrics.hpp"
#include "analysis/profile/profile_tables.hpp"
#include "analysis/profile/run_profile.hpp"
#include "analysis/resources/resource_tables.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/lost_time.hpp"
#include "analysis/scaling/rows.hpp"
#include "analysis/scaling/scalability.hpp"
#include "analysis/tasks/cpu_times.hpp"
#include "analysis/threads/cpu_usage.hpp"
#include "analysis/threads/probe_tables.hpp"
#include "analysis/threads/timeline.hpp"
#include "analysis/threads/wall_time.hpp"
#include "analysis/verdict/findings.hpp"
#include "analysis/verdict/rows.hpp"
#include "analysis/verdict/verdict.hpp"
#include "io/rules/class_rules.hpp"
#include "stages/describe_run.hpp"
#include "stages/source_excerpts.hpp"

// What `analyze` does, step by step: analyse_run() for each run, and then compare_runs(). A step runs if the
// Measurement has what it needs. The arithmetic is in the step's subject under analysis/.

namespace headroom {
namespace {

/// Adds tables that have no `run` column yet.
void add(Run& run, const std::vector<Table>& tables) {
  for (const Table& table : tables) run.tables.add(of_run(run.id, table));
}

/// Sums up a recording into a profile, and predicts what its hot loops can gain.
void profile_samples(Run& run, const HotspotOptions& options) {
  SampledRun& samples = *run.measured.samples;
  const SampledRun& whole = run.unfiltered ? *run.unfiltered : samples;
  RunInfo& info = run.measured.info;
  name_outlined_regions(samples, run.code);
  // Threads: which of them work, and how many CPUs they keep busy over time.
  start_profile(run.measured);
  Profile& profile = *run.measured.profile;
  profile.usage = cpu_usage(whole);
  for (const auto& [label, key] : run.timeline.sums.names.code)
    run.timeline.functions[label] =
        place_of(samples.functions.contains(key) ? samples : whole, run.code, key);
  // Hotspots: the time by function, call path, source line and compilation unit.
  profile.functions = sampled_functions(samples, run.code);
  profile.calls = named_call_tree(samples, run.code);
  profile.truncated_stacks_pct = truncated_stacks_pct(samples);
  profile.bodies = function_bodies(samples, run.code);
  profile.units = sampled_units(samples, run.code);
  // Loop coverage: the time in each loop of the machine code, with its cost on the modelled CPU.
  profile.loops = cover_loops(samples, run.code);
  // OpenMP: the time and imbalance of each parallel region.
  add_regions(samples, run.code, profile, info);
  // Soundness: which figures the recording cannot support.
  describe_recording(run.measured);
  judge_soundness(run.code, run.measured);
  describe_cpus(run.cpus, *samples.facts, profile, info);
  // Wall time: the mean working thread's time by kind, and the functions that cause each.
  add(run, wall_tables(run.measured, run.code));
  // The user's own lines behind the time in libraries, in atomic updates and outside OpenMP regions.
  add(run, {library_calls_table(samples, run.code, profile, info.undoubted_elapsed_s()),
            atomics_table(samples, run.code, profile), serial_code_table(samples, run.code, profile)});
  // Vectorisation: the gain to expect from each hot loop, given its trips, dependences and data.
  run.tables.add(estimates::estimate_run(run.id, run.hot_loops, info, profile));
  // Waits, and the tasks and frames that the program marked.
  run.tables.add(probe_tables(run.id, samples, run.code, options));
  // The POP factors come from the samples alone, unless the probe saw MPI.
  if (!run.measured.mpi) run.measured.mpi = efficiency::summary_of_samples(run.measured);
  if (run.measured.mpi) run.measured.mpi->elapsed_s = info.elapsed_s;
  // Files and memory.
  run.tables.add(resource_tables(run.id, samples));
}

/// The same for samples that come without their binaries. The source's own settings go into `options`.
void profile_named_samples(Run& run, const std::string& rules_file, HotspotOptions& options) {
  const NamedSamples& samples = *run.measured.named_samples;
  if (samples.thresholds && !options.overrides_thresholds) options.thresholds = *samples.thresholds;
  if (samples.is_summed) options.stack_mode = StackMode::all;
  run.timeline = sum_up_named_samples(read_class_rules(rules_file).categories, run.measured);
  run.tables.add(named_sample_tables(run.id, samples, *run.measured.profile, options));
  run.tables.add(mark_tables(run.id, samples.marked, options));
}

/// The same for what another tool has summed up by call path.
void profile_call_paths(Run& run, const std::string& rules_file, HotspotOptions& options) {
  Measurement& measured = run.measured;
  const ClassedPaths paths(*measured.call_paths, read_class_rules(rules_file).categories);
  // Every instrumented region was chosen by someone, and has no insides to hide.
  if (!paths.source.is_sampled) options.stack_mode = StackMode::all;
  const BusyTimes busy = sum_up_call_paths(paths, measured);
  add_parallel_regions(paths, busy, *measured.profile);
  measured.info.summary["experiment_type"] = experiment_type(*measured.profile, measured.system);
  measured.mpi = mpi_summary_of(paths, busy, measured);
  add(run, path_wall_tables(paths, busy, measured));
  run.tables.add(counted_metrics(run.id, paths, measured.mpi));
}

/// The same formulas serve a profile of any source.
void analyse_profile(Run& run, const HotspotOptions& options) {
  Profile& profile = *run.measured.profile;
  RunInfo& info = run.measured.info;
  score_array_accesses(profile);
  qualify_namesakes(profile);
  sort_hottest_first(profile);
  // The whole run: its times and shares, and the bounds on its speedup from better loops or parallelism.
  run.tables.add(profile_metrics(run.id, profile, info));
  // Functions, call trees and source lines.
  add(run, call_tables(profile, options));
  add(run, {lines_table(profile), instructions_table(profile), events_table(profile)});
  add(run, counter_tables(profile));
  if (!profile.calls.is_empty()) info.summary["attribution"] = options.attribution_text();
  // Threads and OpenMP.
  add(run, {threads_table(profile), cpu_usage_table(profile.usage, options),
            timeline_table(run.timeline, profile.functions), timeline_usage_table(run.timeline)});
  add(run, region_tables(profile, info, options));
  // Loops, and the compiler's flags.
  add(run, {loops_table(profile, info.undoubted_elapsed_s()), listings_table(profile),
            compile_options_table(profile)});
  run.tables.add(loop_profiles(run.id, profile));
}

bool has_doubtful_times(const efficiency::TraceWork& work) {
  return std::ranges::any_of(work.threads, [&](const auto& entry) {
    return work.matters(std::max(entry.second.faults.doubtful_useful, entry.second.faults.doubtful_mpi));
  });
}

/// What the threads of a trace did over time, unless their times are in doubt or none is known to compute.
void add_traced_timeline(Run& run) {
  const efficiency::TraceWork& work = *run.work;
  if (has_doubtful_times(work) || !work.notes.times_gap.empty() ||
      std::ranges::none_of(work.threads, [](const auto& entry) { return entry.second.useful > 0; }))
    return;
  run.timeline.seconds = run.measured.trace->scale_to(TimeUnit::seconds);
  run.timeline.step_pct = 1;
  add(run, {timeline_table(run.timeline)});
}

/// The threads of a trace: their useful time and their counters.
Tables analyse_events(Run& run) {
  Measurement& measured = run.measured;
  measured.system.ranks = efficiency::working_count(TraceLevel::task, *measured.trace, *run.work);
  measured.system.working_threads = efficiency::working_count(TraceLevel::thread, *measured.trace, *run.work);
  return efficiency::thread_tables(run.id, *measured.trace, *run.work);
}

/// The functions and call trees of a trace with instrumented functions, unless its times are in doubt.
void analyse_traced_calls(Run& run, const HotspotOptions& options) {
  if (has_doubtful_times(*run.work)) return;
  auto& [tree, ranks] = run.calls;
  add(run, call_tables(std::move(tree), {ranks.begin(), ranks.end()}, options));
  run.measured.info.summary["call_stacks"] = "instrumented functions";
  run.measured.info.summary["attribution"] = options.attribution_text();
}

/// Tasks: where the time of each CPU went, by task type and runtime subsystem, and how long it was idle.
Tables analyse_cpus(Run& run) {
  Measurement& measured = run.measured;
  const auto ranks = static_cast<int>(run.cpu_times->processes.size());
  const int cpus = tasks::cpu_count(*measured.cpus);
  if (ranks > 0) measured.system.ranks = ranks;
  if (cpus > 0) measured.system.working_threads = cpus;
  measured.info.summary = {{"processes", std::to_string(ranks)},
                           {"cores", std::to_string(cpus)},
                           {"looms", std::to_string(std::ssize(run.cpu_times->rows) - cpus)}};
  return tasks::task_tables(run.id, *measured.cpus, *run.cpu_times);
}

/// A step that compares runs. It may also add diagnostics, and the metrics that are defined as comparing
/// runs.
struct Comparison {
  Texts tables;  ///< all that it can add
  Tables (*compute)(const Tables& runs, const AnalysisOptions& options);
};

Tables only(Table table) {
  Tables tables;
  tables.add(std::move(table));
  return tables;
}

Tables verdict(const Tables& tables, const AnalysisOptions&) {
  return only(verdict_table(tables, [&](const RunRow& run, bool is_advised) {
    std::vector<Finding> findings;
    for (const auto find : {profile_findings, efficiency::factor_findings, gpu_findings, tasks::task_findings,
                            energy_findings, summed_rank_findings})
      std::ranges::move(find(tables, run), std::back_inserter(findings));
    if (is_advised) std::ranges::move(scaling_findings(tables, run), std::back_inserter(findings));
    return findings;
  }));
}

/// In order. Each sees the tables of those before it.
std::vector<Comparison> comparisons() {
  return {
      // Speedup and efficiency against r0, where the lost time goes, and scaling laws with their predictions.
      {table_names<ScalabilityRow, ConfigurationRow, LostTimeRow, ScalingPointRow, ScalingModelRow,
                   PredictionRow, BacktestRow>(),
       [](const Tables& runs, const AnalysisOptions& options) {
         return scalability_tables(runs, options.is_weak, options.predicted_resources);
       }},
      // The POP factors that need a reference run.
      {{},
       [](const Tables& runs, const AnalysisOptions& options) {
         return efficiency::computation_scalability(runs, options.is_weak);
       }},
      // The same functions and loops in all runs, and which of them changed.
      {table_names<MatchedFunctionRow, MatchedLoopRow>(),
       [](const Tables& runs, const AnalysisOptions&) { return matched_tables(runs); }},
      {table_names<DifferenceRow>(),
       [](const Tables& runs, const AnalysisOptions&) { return only(differences_table(runs)); }},
      // The fastest run, and the most frugal.
      {table_names<EnergyRankingRow>(),
       [](const Tables& runs, const AnalysisOptions&) { return energy_ranking(runs); }},
      // What is most worth doing.
      {table_names<VerdictRow>(), verdict},
  };
}

Texts comparing_tables() {
  Texts names;
  for (const Comparison& step : comparisons())
    names.insert(names.end(), step.tables.begin(), step.tables.end());
  return names;
}

/// By run, and then in the order of the definitions.
void sort_metrics(Tables& tables) {
  const std::vector<MetricRow> rows = tables.rows<MetricRow>();
  std::vector<std::pair<std::size_t, const MetricDefinition*>> places;
  places.reserve(rows.size());
  for (const MetricRow& row : rows) places.emplace_back(run_index(row.run), find_metric(row.metric));
  const Table& metrics = tables.at<MetricRow>();
  Indices order = metrics.indices();
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return places[index]; });
  tables.replace(metrics.select(order));
}

bool were_made_for_weak_scaling(const Tables& tables) {
  return std::ranges::all_of(tables.rows<RunRow>(), [&](const RunRow& run) {
    return summary_value(tables, run.run, "scaling") == "weak";
  });
}

}  // namespace

Tables analyse_run(Run run, const AnalysisOptions& options, Importers& importers) {
  Measurement& measured = run.measured;
  HotspotOptions hotspots = options.hotspots;
  Tables& tables = run.tables;
  std::optional<std::int64_t> recorded_unix_s;
  if (measured.samples) {
    profile_samples(run, hotspots);
    recorded_unix_s = measured.samples->facts->started_unix_s;
    // They grow with the ranks, and the tables need the room.
    measured.samples.reset();
    run.unfiltered.reset();
  }
  if (measured.named_samples) profile_named_samples(run, options.rules_file, hotspots);
  if (measured.call_paths) profile_call_paths(run, options.rules_file, hotspots);
  measured.call_paths.reset();
  if (measured.profile) analyse_profile(run, hotspots);
  if (!run.calls.ranks.empty()) analyse_traced_calls(run, hotspots);
  if (run.work) add_traced_timeline(run);
  const Tables of_trace = run.work ? analyse_events(run) : run.cpu_times ? analyse_cpus(run) : Tables();
  // The run's name, size, summary and diagnostics are complete only now.
  tables.add(measured.stored ? take_over_stored(run, comparing_tables(), options.includes_source)
                             : describe_run(run));
  tables.add(of_trace);
  // MPI: the POP factors, the calls and messages, where ranks wait, and what makes them.
  if (measured.mpi) tables.add(mpi_tables(run.id, measured.info.doubt, *measured.mpi));
  tables.add(run.views);  // timelines and histograms of a trace

  // The source code of the hottest loops and lines.
  if (recorded_unix_s) {
    Diagnostics about_sources;
    const Tables none;
    tables.add(of_run(run.id, source_excerpts(options.includes_source ? tables : none,
                                              importers.search_folders(), *recorded_unix_s, about_sources)));
    tables.add(of_run(run.id, about_sources.table()));
  }

  // Energy and GPU work. Their files are matched with the run by its start and length.
  importers.read_beside(run.input, measured);
  if (measured.energy) tables.add(energy_tables(run.id, *measured.energy));
  if (measured.gpus) tables.add(gpu_tables(run.id, *measured.gpus, measured.info));
  return std::move(tables);
}

void compare_runs(Tables& tables, const AnalysisOptions& asked) {
  AnalysisOptions options = asked;
  options.is_weak = asked.is_weak || were_made_for_weak_scaling(tables);
  for (const Comparison& step : comparisons()) {
    const Tables added = step.compute(tables, options);
    for (const auto& [name, table] : added.by_name()) {
      const bool is_shared = name == MetricRow::schema.name || name == DiagnosticRow::schema.name;
      if (!is_shared && std::ranges::count(step.tables, name) == 0)
        throw std::logic_error(fmt::format("the table '{}' is not listed with its comparison", name));
    }
    tables.add(added);
  }
  sort_metrics(tables);
}

}  // namespace headroom
