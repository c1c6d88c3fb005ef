#include "stages/describe_run.hpp"

#include "analysis/base/version.hpp"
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

/// The many keys of a profile come in the order of the report, and others in that of the alphabet.
Table summary_table(const Run& run) {
  std::map<std::string, std::string> values = run.measured.info.summary;
  if (const auto& start_ns = run.measured.info.start_unix_ns)
    values["start_unix_ns"] = std::to_string(*start_ns);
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
  if (has_time || !info.summary.empty()) tables.add(summary_table(run));
  tables.add(of_run(run.id, info.diagnostics.table()));
  if (has_time && !run.measured.profile) {
    MetricRows metrics(run.id, info.doubt);
    metrics.add("elapsed_s", info.elapsed_s, info.elapsed_gap);
    tables.add(metrics.table());
  }
  return tables;
}

}  // namespace headroom
