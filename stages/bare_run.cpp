#include "stages/bare_run.hpp"

#include "analysis/base/version.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "io/paraver/labels.hpp"
#include "stages/trace_inputs.hpp"

namespace headroom {

Tables bare_run_tables(const std::string& run, const RunInput& input, const BareRun& bare) {
  const auto or_unknown = [](int count) { return count == 0 ? -1 : count; };
  std::vector<SummaryRow> summary;
  for (const auto& [key, value] : bare.summary) {
    if (!value.empty()) summary.push_back({.run = run, .key = key, .value = value});
  }
  summary.push_back({.run = run, .key = "analysed_by", .value = std::string(program_version())});
  MetricRows metrics(run, "");
  metrics.add("elapsed_s", bare.elapsed_s, bare.elapsed_gap);

  Tables tables;
  tables.add(runs_table(
      run, {input.name, input.format, input.path, or_unknown(bare.ranks), or_unknown(bare.threads)}));
  tables.add(summary);
  tables.add(metrics.table());
  tables.add(of_run(run, bare.diagnostics.table()));
  return tables;
}

std::vector<RunInput> find_paraver_runs_labelled(const std::filesystem::path& path,
                                                 bool (*test)(const TraceLabels&)) {
  std::vector<RunInput> runs = find_paraver_runs(path);
  Diagnostics ignored;
  if (!runs.empty() && !test(paraver::read_labels(path, ignored))) runs.clear();
  return runs;
}

}  // namespace headroom
