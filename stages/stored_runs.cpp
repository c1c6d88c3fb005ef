#include "stages/stored_runs.hpp"

#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "io/store/store.hpp"
#include "stages/compare_runs.hpp"

namespace headroom {

std::vector<RunInput> find_stored_runs(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path) || !is_hdf5_file(path)) return {};
  std::vector<RunInput> runs;
  const Tables store = read_store(path, table_names<RunRow>());
  for (const RunRow& run : store.rows<RunRow>())
    runs.push_back({.name = run.name, .path = path.string(), .member = run.run});
  return runs;
}

Tables take_over_run(const Tables& store, const RunInput& input, const std::string& run) {
  const Texts comparing = comparing_tables();
  Tables tables;
  for (const auto& [name, table] : store.by_name()) {
    if (std::ranges::count(comparing, name) > 0) continue;
    Indices rows = table.indices_where(run_column_name, input.member);
    if (name == MetricRow::schema.name) {
      std::erase_if(rows, [&metrics = table](std::size_t row) {
        const MetricDefinition* metric = find_metric(metrics.rows<MetricRow>({row}).front().metric);
        return metric && metric->compares_runs;
      });
    }
    Table taken = of_run(run, table.select(rows));
    if (name == RunRow::schema.name)
      taken = taken.with_values(column_name(&RunRow::name), Texts(rows.size(), input.name));
    tables.add(std::move(taken));
  }
  return tables;
}

}  // namespace headroom
