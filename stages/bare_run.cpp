#include "stages/bare_run.hpp"

#include "analysis/model/version.hpp"
#include "io/paraver/labels.hpp"
#include "stages/trace_inputs.hpp"

namespace headroom {

Tables bare_run_tables(const std::string& run, const RunInput& input, const BareRun& bare) {
  const Table runs = runs_table(run, {input.name, input.format, input.path, bare.ranks, bare.threads});
  std::vector<Column> columns = runs.columns();
  for (Column& column : columns) {
    if ((column.name == "ranks" && bare.ranks == 0) || (column.name == "threads" && bare.threads == 0))
      column.values = Reals{absent};
  }
  Table summary("summary", "The experiment summary",
                {run_column(), text_column("key", "what is described"), text_column("value", "its value")});
  for (const auto& [key, value] : bare.summary) {
    if (!value.empty()) summary.add_row({run, key, value});
  }
  summary.add_row({run, "analysed_by", program_version()});
  MetricRows metrics(run, "");
  metrics.add("elapsed_s", bare.elapsed_s, bare.elapsed_gap);

  Tables tables;
  tables.add({runs.name(), runs.description(), std::move(columns)});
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
