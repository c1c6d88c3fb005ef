#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/runs/metrics.hpp"
#include "io/report/sections/places.hpp"

namespace headroom::report {

/// One run that the reader can choose, and the room that it has in the report.
struct ShownRun {
  const Tables& tables;
  const Places& places;
  RunRow run;
  std::size_t most_rows;      ///< of a table
  std::size_t detailed_runs;  ///< that share the room for trees, source and instructions

  template <class Row>
  std::vector<Row> rows() const {
    return tables.rows<Row>(run.run);
  }
  double metric(MetricName name) const { return metric_value(tables, run.run, name); }

  ShownRun with_room(std::size_t rows) const { return {tables, places, run, rows, detailed_runs}; }

  /// A name that links to its function's page.
  Text function(const std::string& name, const std::string& module = {}) const {
    return code_name(name, places.function(run.run, name, module));
  }
  /// A "file:line" that links to the loop, call site or function there.
  Text source(const std::string& text) const {
    return {.text = text, .link = places.at_source(run.run, text)};
  }

  /// A sortable table of as many of the first rows as there is room for, which says what it leaves out.
  template <class Row>
  Grid grid(std::string title, const std::vector<Row>& all, Line header, const auto& line_of) const {
    Grid table{.title = std::move(title), .header = std::move(header), .is_sortable = true};
    for (const Row& row : all | std::views::take(most_rows)) table.rows.push_back(line_of(row));
    if (table.rows.size() < all.size()) {
      table.note =
          fmt::format("The report has room for the first {} of {}; 'headroom show STORE {}' lists all.",
                      table.rows.size(), all.size(), Row::schema.name);
    }
    return table;
  }
};

inline Text seconds_cell(double seconds) { return quantity(seconds, "s"); }

/// The first few names of "inner <- outer <- main", and all on hover.
Text callers_cell(const std::string& callers);

/// One row a run, for the page of a place: a bar of the time, and then the other cells.
struct TimeInRun {
  RunRow run;
  double seconds = absent;
  Line cells;
};
/// A section for each page that has an id.
std::vector<Section> by_run_sections(const std::map<std::string, std::vector<TimeInRun>>& of_page,
                                     Line header);

/// Neighbouring ranks that share a row of a picture, or a bar.
struct RankBins {
  RankBins(std::int64_t ranks, std::int64_t most_bins) : ranks(ranks), width((ranks - 1) / most_bins + 1) {}

  std::size_t of(std::int64_t rank) const { return static_cast<std::size_t>(rank / width); }
  Texts labels() const;

  std::int64_t ranks, width;
};

/// Bars of seconds by rank. A bar has the most of its ranks, so that one slow rank among thousands still
/// shows.
template <class Row>
Chart rank_chart(std::string title, const std::vector<Row>& rows,
                 const std::vector<std::pair<const char*, double Row::*>>& figures) {
  std::int64_t last_rank = 0;
  for (const Row& row : rows) last_rank = std::max(last_rank, std::min<std::int64_t>(row.rank, INT32_MAX));
  const RankBins bins(last_rank + 1, 32);
  Chart chart{.title = std::move(title),
              .x_title = bins.width > 1 ? "ranks (the most of each group)" : "rank",
              .y_title = "seconds",
              .labels = bins.labels()};
  for (const auto& [name, column] : figures) {
    Reals values(chart.labels.size(), absent);
    for (const Row& row : rows) {
      if (row.rank >= 0 && row.rank < bins.ranks)
        values[bins.of(row.rank)] = std::fmax(values[bins.of(row.rank)], row.*column);
    }
    chart.series.push_back({.name = name,
                            .colour = chart.series.size(),
                            .values = std::move(values),
                            .is_in_legend = figures.size() > 1});
  }
  return chart;
}

}  // namespace headroom::report
