#include "stages/bare_run.hpp"

#include "analysis/model/version.hpp"
#include "io/paraver/labels.hpp"
#include "stages/trace_inputs.hpp"

namespace headroom {

Tables bare_run_tables(const std::string& run, const RunInput& input, const BareRun& bare) {
  Table runs = runs_table(run, {input.name, input.format, input.path, bare.ranks, bare.threads});
  if (bare.ranks == 0) runs = runs.with_values("ranks", Reals{absent});
  if (bare.threads == 0) runs = runs.with_values("threads", Reals{absent});
  Table summary = empty_summary_table();
  for (const auto& [key, value] : bare.summary) {
    if (!value.empty()) summary.add_row({run, key, value});
  }
  summary.add_row({run, "analysed_by", program_version()});
  MetricRows metrics(run, "");
  metrics.add("elapsed_s", bare.elapsed_s, bare.elapsed_gap);

  Tables tables;
  tables.add(std::move(runs));
  tables.add(std::move(summary));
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
