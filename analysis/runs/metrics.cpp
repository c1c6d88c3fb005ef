#include "analysis/runs/metrics.hpp"

#include <algorithm>
#include <stdexcept>

namespace headroom {

const MetricDefinition* find_metric(std::string_view name) {
  const auto definitions = metric_definitions();
  const auto found = std::ranges::find(definitions, name, &MetricDefinition::name);
  return found == definitions.end() ? nullptr : &*found;
}

MetricName metric_named(std::string_view name) {
  const MetricDefinition* definition = find_metric(name);
  if (!definition) throw std::logic_error("no definition of the metric " + std::string(name));
  MetricName metric;
  metric.index_ = static_cast<std::size_t>(definition - metric_definitions().data());
  return metric;
}

void MetricRows::add(MetricName name, double value, std::string_view gap, double reported) {
  if (gap.empty() && !std::isfinite(value)) gap = "The run has no samples that it could be computed from.";
  const bool is_doubted = gap.empty() && name->rests_on_waiting;
  rows_.push_back({.run = run_,
                   .metric = std::string(name->name),
                   .value = gap.empty() ? value : absent,
                   .reported = reported,
                   .doubt = is_doubted ? doubt_ : "",
                   .reason = std::string(gap)});
}

double metric_value(const Tables& tables, std::string_view run, MetricName name) {
  const std::vector<MetricRow> rows = tables.rows_where(run, &MetricRow::metric, name->name);
  return rows.empty() ? absent : rows.front().value;
}

}  // namespace headroom
