#include "analysis/model/results.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace headroom {

std::string_view name_of(Basis basis) {
  return basis == Basis::measured ? "measured" : basis == Basis::bound ? "bound" : "predicted";
}

const MetricDefinition* find_metric(std::string_view name) {
  const auto definitions = metric_definitions();
  const auto found = std::ranges::find(definitions, name, &MetricDefinition::name);
  return found == definitions.end() ? nullptr : &*found;
}

MetricRows::MetricRows(std::string run, std::string doubt)
    : run_(std::move(run)),
      doubt_(std::move(doubt)),
      table_("metrics", "Figures for the whole of each run",
             {run_column(), text_column("metric", "the metric's name; its suffix gives the unit"),
              real_column("value", "", "headroom's figure"),
              real_column("reported", "", "the figure that the source tool printed itself"),
              text_column("doubt", "the code of the diagnostic that puts the value in doubt"),
              text_column("reason", "why the value is absent")}) {}

void MetricRows::add(std::string_view name, double value, std::string_view gap, double reported) {
  const MetricDefinition* definition = find_metric(name);
  if (!definition) throw std::logic_error("no definition of the metric " + std::string(name));
  if (gap.empty() && !std::isfinite(value)) gap = "The run has no samples that it could be computed from.";
  const bool is_doubted = gap.empty() && definition->rests_on_waiting;
  table_.add_row({run_, name, gap.empty() ? value : absent, reported, is_doubted ? doubt_ : "", gap});
}

double metric_value(const Tables& tables, std::string_view run, std::string_view name) {
  for (const Row& row : tables.rows_of_run("metrics", run)) {
    if (row.text("metric") == name) return row.real("value");
  }
  return absent;
}

std::string summary_value(const Tables& tables, std::string_view run, std::string_view key) {
  for (const Row& row : tables.rows_of_run("summary", run)) {
    if (row.text("key") == key) return row.text("value");
  }
  return {};
}

bool compares_runs(std::string_view table) {
  constexpr std::string_view comparisons[] = {
      "differences",    "energy_ranking",      "matched_functions", "matched_loops",
      "scalability",    "configurations",      "lost_time",         "scaling_points",
      "scaling_models", "scaling_predictions", "scaling_backtest",  "verdict",
  };
  return std::ranges::find(comparisons, table) != std::end(comparisons);
}

std::string run_id(std::size_t index) { return "r" + std::to_string(index); }

Column run_column() { return text_column("run", "r0, r1, ..."); }

Table of_run(const std::string& run, const Table& table) {
  std::vector<Column> columns{run_column()};
  columns.front().values = Texts(table.size(), run);
  for (const Column& column : table.columns()) {
    if (column.name != "run") columns.push_back(column);
  }
  return {table.name(), table.description(), std::move(columns)};
}

Table runs_table(const std::string& run, const RunEntry& entry) {
  Table table("runs", "The runs, in the order given",
              {run_column(), text_column("name", "given as NAME=PATH, or taken from the path"),
               text_column("source", "the input's format"), integer_column("ranks", "", "processes launched"),
               (entry.threads < 0 ? real_column : integer_column)(
                   "threads", "", "working threads of all ranks that were read"),
               real_column("resources", "", "what scaling is measured against: `threads`, if all were read"),
               text_column("doubt", "the code of the diagnostic that puts wall time and waiting in doubt"),
               text_column("path", "the input, as it was given")});
  const double resources = entry.has_all_threads && entry.threads > 0 ? entry.threads : absent;
  table.add_row({run, entry.name, entry.source, entry.ranks,
                 entry.threads < 0 ? Cell(absent) : Cell(entry.threads), resources, entry.doubt, entry.path});
  return table;
}

Table empty_summary_table() {
  return {"summary",
          "The experiment summary",
          {run_column(), text_column("key", "what is described"), text_column("value", "its value")}};
}

Table empty_intervals_table() {
  return {"intervals",
          "The longest single tasks, kernels and copies",
          {text_column("track", "a thread or a GPU"), real_column("rank", "", "absent for a GPU"),
           real_column("tid", "", "absent for a GPU"), text_column("name", "what ran"),
           real_column("begin_s", "s", "from the start of the run"),
           real_column("end_s", "s", "from the start of the run")}};
}

std::string node_range_text(std::int64_t count, const std::string& first, const std::string& last) {
  return count == 1 ? first : fmt::format("{} nodes, {} to {}", count, first, last);
}

std::string node_list_text(const std::set<std::string>& nodes) {
  constexpr std::size_t most_listed = 4;
  if (nodes.size() <= most_listed) return fmt::to_string(fmt::join(nodes, ", "));
  return node_range_text(std::ssize(nodes), *nodes.begin(), *nodes.rbegin());
}

}  // namespace headroom
