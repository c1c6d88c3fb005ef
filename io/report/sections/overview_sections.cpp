#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

/// Runs with the same message share a notice; of many messages under one code, the first few stand for all.
std::vector<Block> notices(const Tables& tables, std::string_view severity,
                           std::string_view code_prefix = {}) {
  constexpr std::size_t most_of_one_code = 6;
  std::map<std::string, std::vector<std::pair<std::string, Texts>>> runs_by_code_and_message;
  for (const DiagnosticRow& row : tables.rows_where(&DiagnosticRow::severity, severity)) {
    if (!row.code.starts_with(code_prefix)) continue;
    auto& messages = runs_by_code_and_message[row.code];
    const auto same = std::ranges::find(messages, row.message, &std::pair<std::string, Texts>::first);
    Texts& runs = same == messages.end() ? messages.emplace_back(row.message, Texts()).second : same->second;
    if (!row.run.empty()) runs.push_back(row.run);
  }
  const bool is_warning = severity == "warning";
  std::vector<Block> blocks;
  for (const auto& [code, messages] : runs_by_code_and_message) {
    for (const auto& [message, runs] : messages | std::views::take(most_of_one_code)) {
      const std::string lead = fmt::format("{}{}{}: ", is_warning ? "Warning" : "Note",
                                           runs.empty() ? "" : " on ", fmt::join(runs, ", "));
      blocks.emplace_back(
          Notice{is_warning, {{lead, Style::strong, code}, {message + (message.ends_with('.') ? "" : ".")}}});
    }
    if (messages.size() > most_of_one_code) {
      blocks.emplace_back(
          Notice{is_warning,
                 {{fmt::format("{} more like these: 'headroom show STORE diagnostics' lists them.",
                               messages.size() - most_of_one_code)}}});
    }
  }
  return blocks;
}

Text metric_cell(const MetricDefinition& metric, const MetricRow* row) {
  Text cell = quantity(row ? row->value : absent, metric.unit, metric.basis);
  if (!row) return cell;
  cell.hint = row->reason;
  cell.is_doubted = !row->doubt.empty();
  if (cell.is_doubted) cell.hint = fmt::format("In doubt ({}): see the warning in the summary.", row->doubt);
  return cell;
}

/// The source tool's own figure, if it differs from ours by more than rounding.
Text reported_cell(const MetricDefinition& metric, const MetricRow* row) {
  const double reported = row ? row->reported : absent;
  const double rounding = metric.unit == "%" ? 0.05 : 0.005;
  if (is_absent(reported) || std::abs(reported - row->value) <= rounding) return {.is_number = true};
  Text cell = quantity(reported, metric.unit);
  cell.style = Style::muted;
  return cell;
}

}  // namespace

Section warnings_section(const Tables& tables) {
  constexpr std::ptrdiff_t most_in_the_open = 2;
  std::vector<Block> blocks = notices(tables, "warning");
  if (std::ssize(blocks) > most_in_the_open) {
    Fold more{"more-warnings",
              {{fmt::format("{} more warnings", blocks.size() - 1), Style::strong}},
              {blocks.begin() + 1, blocks.end()}};
    blocks = {blocks.front(), std::move(more)};
  }
  return {"warnings", "", std::move(blocks)};
}

Section notes_section(const Tables& tables) {
  return {"notes", "Notes on the data", notices(tables, "note")};
}

Section runs_section(const Tables& tables) {
  constexpr std::size_t most_listed = 1000;
  Grid grid{.header = {{"Run"},
                       {"Name"},
                       heading("Ranks"),
                       heading("Working threads", "Of all ranks, without idle helper threads."),
                       heading("Total time (s)"),
                       {"Input"}}};
  for (const RunRow& run : evenly_spaced(tables.rows<RunRow>(), most_listed)) {
    Text elapsed = quantity(metric_value(tables, run.run, "elapsed_s"), "s");
    elapsed.is_doubted = !run.doubt.empty();
    grid.rows.push_back({{run.run, Style::strong},
                         {run.name},
                         number(as_real(run.ranks), 0),
                         number(as_real(run.threads), 0),
                         elapsed,
                         {shortened(run.path, 60), Style::muted, run.path}});
  }
  grid.is_sortable = true;
  if (const std::size_t all = tables.count<RunRow>(); all > most_listed)
    grid.note = fmt::format("These are {} of {}, evenly spaced.", most_listed, all);
  return {"runs", "Runs", {grid}};
}

Section metrics_section(const Tables& tables) {
  const std::vector<RunRow> runs = shown_runs<MetricRow>(tables, most_runs_in_tables);
  const std::vector<MetricRow> metrics = tables.rows<MetricRow>();
  std::map<std::pair<std::string_view, std::string_view>, const MetricRow*> by_metric_and_run;
  for (const MetricRow& row : metrics) by_metric_and_run.try_emplace({row.metric, row.run}, &row);

  Grid grid{.header = {{"Metric"}}, .most_columns = 8};
  for (const RunRow& run : runs) grid.header.push_back(heading(run_label(run)));
  std::map<std::string, Texts> labels_of_reason;
  std::string_view group;
  for (const MetricDefinition& metric : metric_definitions()) {
    if (metric.compares_runs && runs.size() == 1) continue;
    const bool has_unit = !metric.unit.empty() && metric.unit != "x";
    Line line{{fmt::format("{}{}", metric.label, has_unit ? fmt::format(" ({})", metric.unit) : ""),
               metric.name.starts_with("loops80") ? Style::muted : Style::plain,
               fmt::format("{} [{}]", metric.definition, metric.name)}};
    Line reported{
        {"as the source tool gave it", Style::muted, "Shown where it differs; see the notes below."}};
    for (const RunRow& run : runs) {
      const auto found = by_metric_and_run.find({metric.name, run.run});
      const MetricRow* row = found == by_metric_and_run.end() ? nullptr : found->second;
      reported.push_back(reported_cell(metric, row));
      const Text& cell = line.emplace_back(metric_cell(metric, row));
      if (!is_absent(cell.value) || cell.hint.empty() || metric.name.starts_with("loops80")) continue;
      Texts& labels = labels_of_reason[cell.hint];
      if (labels.empty() || labels.back() != metric.label) labels.emplace_back(metric.label);
    }
    const bool has_reported = !std::ranges::all_of(reported, is_absent, &Text::value);
    if (std::ranges::all_of(line, is_absent, &Text::value) && !has_reported) continue;
    if (metric.group == "Efficiency factors") continue;  // they have a section of their own
    if (std::exchange(group, metric.group) != metric.group) grid.rows.push_back({{std::string(group)}});
    grid.rows.push_back(std::move(line));
    if (has_reported) grid.rows.push_back(std::move(reported));
  }
  Section section{"metrics", "Global metrics", {remark("", "Hover over a metric for its definition."), grid}};
  std::ranges::move(notices(tables, "note", "reported_"), std::back_inserter(section.blocks));
  Grid reasons{.title = "Absent in some or all runs", .header = {{"Metrics"}, {"Why"}}};
  for (const auto& [reason, labels] : labels_of_reason)
    reasons.rows.push_back({{fmt::format("{}", fmt::join(labels, "; "))}, {reason}});
  section.blocks.emplace_back(std::move(reasons));
  return section;
}

}  // namespace headroom::report
