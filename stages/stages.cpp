#include "stages/stages.hpp"

#include <algorithm>
#include <stdexcept>

#include "analysis/calls/rows.hpp"
#include "analysis/comparison/differences.hpp"
#include "analysis/comparison/matched_tables.hpp"
#include "analysis/energy/energy_tables.hpp"
#include "analysis/energy/rows.hpp"
#include "analysis/gpu/gpu_tables.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/factors.hpp"
#include "analysis/profile/named_samples.hpp"
#include "analysis/profile/profile_tables.hpp"
#include "analysis/profile/run_profile.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/runs/secrets.hpp"
#include "analysis/scaling/lost_time.hpp"
#include "analysis/scaling/rows.hpp"
#include "analysis/scaling/scalability.hpp"
#include "analysis/tasks/cpu_times.hpp"
#include "analysis/threads/probe_tables.hpp"
#include "analysis/verdict/findings.hpp"
#include "analysis/verdict/rows.hpp"
#include "io/rules/class_rules.hpp"
#include "stages/describe_run.hpp"
#include "stages/source_excerpts.hpp"

namespace headroom {
namespace {

/// Where the time of a recording went, and how much faster its hot loops can run.
Tables analyse_samples(Run& run, const HotspotOptions& options) {
  const SampledRun& samples = *run.measured.samples;
  Profile& profile =
      run.measured.profile.emplace(profile_of(samples, run.unfiltered ? *run.unfiltered : samples, run.code));
  describe_cpus(run.cpus, *samples.facts, profile);
  Tables tables = estimates::estimate_run(run.id, run.hot_loops, profile);
  tables.add(probe_tables(run.id, samples, run.code, options));
  return tables;
}

/// The same for samples that come without their binaries. The source's own settings go into `hotspots`.
Tables analyse_named_samples(Run& run, const std::string& rules_file, HotspotOptions& hotspots) {
  const NamedSamples& samples = *run.measured.named_samples;
  if (samples.thresholds && !hotspots.overrides_thresholds) hotspots.thresholds = *samples.thresholds;
  if (samples.is_summed) hotspots.stack_mode = StackMode::all;
  sum_up_named_samples(samples, read_class_rules(rules_file).categories, *run.measured.profile);
  Tables tables = named_sample_tables(run.id, samples, *run.measured.profile, hotspots);
  tables.add(mark_tables(run.id, samples.marked, hotspots));
  return tables;
}

Tables analyse_profile(Run& run, const HotspotOptions& options) {
  Profile& profile = *run.measured.profile;
  RunInfo& info = run.measured.info;
  info = {profile.elapsed_s, profile.gaps.elapsed, {}, profile.doubt, profile.summary, profile.diagnostics};
  if (profile.summary.contains("start_unix_ns"))
    info.start_unix_ns = std::stoull(profile.summary["start_unix_ns"]);
  System& system = run.measured.system;
  system.ranks = profile.ranks;
  system.has_all_ranks = !profile.diagnostics.contains("missing_ranks");
  if (profile.working_threads > 0 || profile.gaps.threads.empty())
    system.working_threads = profile.working_threads;
  return profile_tables(run.id, profile, info, options);
}

Tables analyse_events(Run& run) {
  Measurement& measured = run.measured;
  measured.system.ranks = efficiency::working_count(TraceLevel::task, *measured.trace, *run.work);
  measured.system.working_threads = efficiency::working_count(TraceLevel::thread, *measured.trace, *run.work);
  measured.info.summary["processes"] = std::to_string(*measured.system.ranks);
  measured.info.summary["threads"] = std::to_string(*measured.system.working_threads);
  return efficiency::factor_tables(run.id, *measured.trace, *measured.events, *run.work);
}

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

/// A step that compares runs. It may also add rows to `metrics`, of those that are defined as comparing runs.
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
  std::vector<Finding> findings;
  for (const auto find : {profile_findings, scaling_findings, efficiency::factor_findings, gpu_findings,
                          tasks::task_findings, energy_findings})
    std::ranges::move(find(tables), std::back_inserter(findings));
  return only(verdict_table(std::move(findings)));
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

/// A stored run's tables under its new id and name, without what came from comparing it with other runs.
Tables take_over_stored(const Run& run, bool includes_source) {
  Texts left_out;
  for (const Comparison& step : comparisons())
    left_out.insert(left_out.end(), step.tables.begin(), step.tables.end());
  Tables tables;
  for (const auto& [name, table] : run.measured.stored->by_name()) {
    if (std::ranges::count(left_out, name) > 0) continue;
    Indices rows = table.indices_where(run_column_name, run.input.member);
    if (name == SourceRow::schema.name && !includes_source) rows.clear();
    if (name == MetricRow::schema.name) {
      std::erase_if(rows, [&metrics = table.texts(column_name(&MetricRow::metric))](std::size_t row) {
        const MetricDefinition* metric = find_metric(metrics.at(row));
        return metric && metric->compares_runs;
      });
    }
    Table taken = of_run(run.id, table.select(rows));
    if (name == RunRow::schema.name)
      taken = taken.with_values(column_name(&RunRow::name), Texts(rows.size(), run.input.name));
    tables.add(name == SummaryRow::schema.name ? masked_table(std::move(taken)) : std::move(taken));
    if (name == DiagnosticRow::schema.name)
      tables.add(table.where(&DiagnosticRow::run, ""));  // of failed runs
  }
  return tables;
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
  Tables tables;
  if (measured.samples) tables.add(analyse_samples(run, hotspots));
  if (measured.named_samples) tables.add(analyse_named_samples(run, options.rules_file, hotspots));
  if (measured.profile) tables.add(analyse_profile(run, hotspots));
  // Of a trace: MPI efficiency (the POP factors), the time of tasks and idle CPUs, and timelines and
  // histograms.
  const Tables of_trace = run.work ? analyse_events(run) : run.cpu_times ? analyse_cpus(run) : Tables();
  tables.add(measured.stored ? take_over_stored(run, options.includes_source) : describe_run(run));
  tables.add(of_trace);
  tables.add(run.views);

  if (measured.samples) {
    Diagnostics about_sources;
    const Tables none;
    tables.add(
        of_run(run.id, source_excerpts(options.includes_source ? tables : none, importers.search_folders(),
                                       measured.samples->facts->started_unix_s, about_sources)));
    tables.add(of_run(run.id, about_sources.table()));
  }

  // Energy and GPU work. Their files are matched with the run by its start and length, which are known by
  // now.
  importers.read_beside(run.input, measured);
  if (measured.energy) tables.add(energy_tables(run.id, *measured.energy));
  if (measured.gpus) tables.add(gpu_tables(run.id, *measured.gpus, measured.info));
  return tables;
}

void compare_runs(Tables& tables, const AnalysisOptions& asked) {
  AnalysisOptions options = asked;
  options.is_weak = asked.is_weak || were_made_for_weak_scaling(tables);
  for (const Comparison& step : comparisons()) {
    const Tables added = step.compute(tables, options);
    for (const auto& [name, table] : added.by_name()) {
      if (name != MetricRow::schema.name && std::ranges::count(step.tables, name) == 0)
        throw std::logic_error(fmt::format("the table '{}' is not listed with its comparison", name));
    }
    tables.add(added);
  }
  sort_metrics(tables);
}

}  // namespace headroom
