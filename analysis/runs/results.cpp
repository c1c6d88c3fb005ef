#include "analysis/runs/results.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "analysis/base/error.hpp"
#include "analysis/base/schema.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {

namespace {

constexpr SummaryKey summary_rows[] = {
    {"experiment_name", "Experiment name"},
    {"configuration", "Configuration"},
    {"application", "Application"},
    {"program", "Program"},
    {"job_name", "Job name"},
    {"job_step", "Job and step"},
    {"energy_policy", "Energy policy"},
    {"timestamp", "Timestamp"},
    {"experiment_type", "Experiment type"},
    {"scaling", "Kind of scaling"},
    {"machine", "Machine"},
    {"architecture", "Architecture"},
    {"micro_architecture", "Micro-architecture"},
    {"model_name", "Model name"},
    {"cache_size", "Cache size"},
    {"cores", "Number of cores"},
    {"looms", "Looms"},
    {"logical_cpus", "Logical CPUs"},
    {"max_frequency", "Maximal frequency"},
    {"os_version", "OS version"},
    {"analysis_architecture", "Architecture used in static analysis"},
    {"analysis_micro_architecture", "Micro-architecture used in static analysis"},
    {"vector_target", "Target of the vector speedups"},
    {"compilation_options", "Compilation options"},
    {"build_id", "Build-id of the program"},
    {"processes", "Processes observed"},
    {"threads", "Working threads observed"},
    {"helper_threads", "Idle helper threads"},
    {"affinity", "CPU affinity of the first rank"},
    {"environment", "Environment"},
    {"attributes", "Attributes of the run"},
    {"frequency_driver", "Frequency driver"},
    {"frequency_governor", "Frequency governor"},
    {"huge_pages", "Huge pages"},
    {"hyperthreading", "Hyperthreading"},
    {"sockets", "Number of sockets"},
    {"cores_per_socket", "Cores per socket"},
    {"sampler", "Sampler"},
    {"why_no_perf", "Why not perf"},
    {"sampled_event", "Sampled event"},
    {"sampling_frequency", "Sampling frequency"},
    {"call_stacks", "Call stacks"},
    {"records", "Records"},
    {"attribution", "Attribution modes"},
    {"filter", "Filter"},
    {"within", "Only within the function"},
    {"perf_version", "perf version"},
    {"headroom_version", "Recorded by headroom"},
    {"spin_and_overhead", "Spin and overhead time"},
    {"gpu_time_pct", "GPU time, of the total time"},
    {"data_limit", "Data limit"},
    {"measured_by", "Measured by"},
    {"analysed_by", "Analysed by headroom"},
    {"comments", "Comments"},
};

}  // namespace

std::span<const SummaryKey> summary_keys() { return summary_rows; }

std::string_view name_of(Basis basis) {
  return basis == Basis::measured ? "measured" : basis == Basis::bound ? "bound" : "predicted";
}

std::string summary_value(const Tables& tables, std::string_view run, std::string_view key) {
  const std::vector<SummaryRow> rows = tables.rows_where(run, &SummaryRow::key, key);
  return rows.empty() ? "" : rows.front().value;
}

std::string run_id(std::size_t index) { return "r" + std::to_string(index); }

std::size_t run_index(std::string_view id) {
  std::size_t index = 0;
  if (id.starts_with('r')) std::from_chars(id.data() + 1, id.data() + id.size(), index);
  return index;
}

Table of_run(const std::string& run, const Table& table) {
  std::vector<Column> columns{
      {std::string(run_column_name), "", run_column_description, Texts(table.size(), run)}};
  for (const Column& column : table.columns()) {
    if (column.name != run_column_name) columns.push_back(column);
  }
  return {table.name(), table.description(), std::move(columns)};
}

std::string node_range_text(std::int64_t count, const std::string& first, const std::string& last) {
  return count == 1 ? first : fmt::format("{} nodes, {} to {}", count, first, last);
}

std::string node_list_text(const std::set<std::string>& nodes) {
  constexpr std::size_t most_listed = 4;
  if (nodes.size() <= most_listed) return fmt::to_string(fmt::join(nodes, ", "));
  return node_range_text(std::ssize(nodes), *nodes.begin(), *nodes.rbegin());
}

std::string find_run(const Tables& tables, const std::string& wanted) {
  const std::vector<RunRow> runs = tables.rows<RunRow>();
  for (const auto column : {&RunRow::run, &RunRow::name}) {
    const auto found = std::ranges::find(runs, wanted, column);
    if (found != runs.end()) return found->run;
  }
  throw InputError("the store has no run '{}'; 'headroom show STORE runs' lists its {}", wanted, runs.size());
}

}  // namespace headroom
