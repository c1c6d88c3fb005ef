#include "stages/describe_run.hpp"

#include <algorithm>

#include "analysis/base/version.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/secrets.hpp"

namespace headroom {
namespace {

Table runs_table(const Run& run) {
  const System& system = run.measured.system;
  const bool knows_resources = system.has_all_ranks && system.working_threads > 0;
  return std::vector<RunRow>{{.run = run.id,
                              .name = run.input.name,
                              .source = run.input.format,
                              .ranks = system.ranks,
                              .threads = system.working_threads,
                              .resources = knows_resources ? as_real(*system.working_threads) : absent,
                              .doubt = run.measured.info.doubt,
                              .path = run.input.path}};
}

/// A recording has counted its processes itself, since some of its ranks may have left no file.
void add_thread_counts(const Measurement& measured, std::map<std::string, std::string>& summary) {
  const System& system = measured.system;
  if (!system.working_threads || (measured.named_samples && system.working_threads == 0)) return;
  summary["threads"] = std::to_string(*system.working_threads);
  if (measured.profile && !measured.profile->gaps.threads.empty()) return;
  summary.try_emplace("processes", std::to_string(system.ranks.value_or(1)));
  if (!measured.profile) return;
  const auto is_helper = [](const ThreadProfile& thread) {
    return !thread.is_working && !thread.driving_alone_share;
  };
  summary["helper_threads"] = std::to_string(std::ranges::count_if(measured.profile->threads, is_helper));
}

/// The many keys of a profile come in the order of the report, and others in that of the alphabet.
Table summary_table(const Run& run) {
  std::map<std::string, std::string> values = run.measured.info.summary;
  if (const auto& start_ns = run.measured.info.start_unix_ns)
    values["start_unix_ns"] = std::to_string(*start_ns);
  if (run.measured.profile || run.work) add_thread_counts(run.measured, values);
  std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
  Texts keys;
  if (run.measured.profile) {
    for (const SummaryKey& known : summary_keys()) keys.emplace_back(known.key);
  }
  for (const auto& [key, value] : values) keys.push_back(key);
  values[keys.emplace_back("analysed_by")] = program_version();

  std::vector<SummaryRow> rows;
  for (const std::string& key : keys) {
    if (const auto entry = values.extract(key))
      rows.push_back({.run = run.id, .key = key, .value = entry.mapped()});
  }
  const Table table = masked_table(rows);
  return run.measured.profile ? table.with_description(column_name(&SummaryRow::value), "as text") : table;
}

}  // namespace

Tables describe_run(const Run& run) {
  const RunInfo& info = run.measured.info;
  const bool has_time = !is_absent(info.elapsed_s) || !info.elapsed_gap.empty();
  Tables tables;
  tables.add(runs_table(run));
  if (has_time || run.work) tables.add(summary_table(run));
  tables.add(of_run(run.id, info.diagnostics.table()));
  if (has_time && !run.measured.profile) {
    MetricRows metrics(run.id, info.doubt);
    metrics.add("elapsed_s", info.elapsed_s, info.elapsed_gap);
    tables.add(metrics.table());
  }
  return tables;
}

Tables take_over_stored(const Run& run, const Texts& comparing_tables, bool includes_source) {
  Tables tables;
  for (const auto& [name, table] : run.measured.stored->by_name()) {
    if (std::ranges::count(comparing_tables, name) > 0) continue;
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

}  // namespace headroom
