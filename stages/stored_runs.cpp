#include "stages/stored_runs.hpp"

#include "analysis/model/results.hpp"
#include "io/store/store.hpp"

namespace headroom {

std::vector<RunInput> find_stored_runs(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path) || !is_hdf5_file(path)) return {};
  std::vector<RunInput> runs;
  const Tables store = read_store(path, {"runs"});
  for (const Row& run : store.rows("runs"))
    runs.push_back({.name = run.text("name"), .path = path.string(), .member = run.text("run")});
  return runs;
}

Tables take_over_run(const Tables& store, const RunInput& input, const std::string& run) {
  Tables tables;
  for (const auto& [name, table] : store.by_name()) {
    if (compares_runs(name)) continue;
    std::vector<Row> rows = table.rows_where("run", input.member);
    std::erase_if(rows, [is_metrics = name == "metrics"](const Row& row) {
      const MetricDefinition* metric = is_metrics ? find_metric(row.text("metric")) : nullptr;
      return metric && metric->compares_runs;
    });
    Table taken = of_run(run, table.select(rows));
    if (name == "runs") taken = taken.with_values("name", Texts(rows.size(), input.name));
    tables.add(std::move(taken));
  }
  return tables;
}

}  // namespace headroom
