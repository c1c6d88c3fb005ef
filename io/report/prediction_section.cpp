#include "io/report/prediction_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "io/report/shown_runs.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_predicted_counts = 6;

std::vector<Row> rows_of_model(const Tables& tables, std::string_view table, const Row& model) {
  return where(tables.rows(table), "series", model.text("series"));
}

Text predicted_cell(const Row& row) {
  Text cell = quantity(row.real("predicted_s"), "s", Basis::predicted);
  cell.hint = row.text("model");
  cell.is_doubted = !row.text("doubt").empty();
  return cell;
}

Text interval_cell(const Row& row) {
  if (is_absent(row.real("low_s"))) return number(absent, 0);
  return {.text = fmt::format("{} to {}", quantity(row.real("low_s"), "s").text,
                              quantity(row.real("high_s"), "s").text),
          .style = Style::predicted,
          .is_number = true};
}

Chart prediction_chart(const Tables& tables, const Row& model) {
  struct Point {
    double measured_s = absent, predicted_s = absent, low_s = absent, high_s = absent;
  };
  std::map<double, Point> points;
  for (const Row& row :
       evenly_spaced(rows_of_model(tables, "scaling_predictions", model), most_predicted_counts))
    points[row.real("resources")] = {absent, row.real("predicted_s"), row.real("low_s"), row.real("high_s")};
  for (const Row& row : evenly_spaced(rows_of_model(tables, "scaling_points", model), most_runs_in_tables))
    points[row.real("resources")].measured_s = row.real("measured_s");

  Chart chart{
      .title = code_name(model.text("series")).text,
      .x_title = "working threads",
      .y_title = "time (s)",
      .series = {{"measured", Mark::line, 0}, {"predicted, with its 80% interval", Mark::dashed_line, 4}},
      .is_logarithmic = true};
  for (const auto& [resources, point] : points) {
    chart.labels.push_back(readable_number(resources));
    chart.positions.push_back(resources);
    chart.series[0].values.push_back(point.measured_s);
    chart.series[1].values.push_back(point.predicted_s);
    chart.series[1].low.push_back(point.low_s);
    chart.series[1].high.push_back(point.high_s);
  }
  return chart;
}

Grid models_grid(const Tables& tables, const std::vector<Row>& models) {
  const auto predictions_of = [&](const Row& model) {
    return evenly_spaced(rows_of_model(tables, "scaling_predictions", model), most_predicted_counts);
  };
  Grid grid{
      .column_groups = {{"", 4}},
      .header = {
          {"Part"},
          heading("Serial share (%)", "The fitted share of its time on one thread that does not scale."),
          heading("Best thread count", "Where its time is least; a dash while it is still falling."),
          heading("Backtest error (%)", "The median error in predicting a run from the smaller ones.")}};
  for (const Row& row : predictions_of(models.front())) {
    grid.column_groups.emplace_back(fmt::format("On {} threads", readable_number(row.real("resources"))), 2);
    grid.header.insert(grid.header.end(), {heading("Time (s)"), heading("80% interval")});
  }
  for (const Row& model : models) {
    Line& line = grid.rows.emplace_back(
        Line{model.index() == 0 ? Text{model.text("series"), Style::strong} : code_name(model.text("series")),
             quantity(model.real("serial_pct"), "%", Basis::predicted),
             number(model.real("best_resources"), 0, Basis::predicted),
             quantity(model.real("backtest_error_pct"), "%")});
    for (const Row& row : predictions_of(model))
      line.insert(line.end(), {predicted_cell(row), interval_cell(row)});
    line.resize(grid.header.size());
  }
  return grid;
}

Block backtest_block(const std::vector<Row>& steps) {
  if (steps.empty()) return remark("A backtest on these runs needs a fourth thread count.");
  Grid grid{.header = {heading("Working threads"), heading("Measured (s)"), heading("Predicted (s)"),
                       heading("80% interval"), heading("Error (%)")}};
  for (const Row& step : steps) {
    grid.rows.push_back({number(step.real("resources"), 0), quantity(step.real("measured_s"), "s"),
                         predicted_cell(step), interval_cell(step), quantity(step.real("error_pct"), "%")});
  }
  return Fold{"backtest", {{"Backtest: each run, as the smaller ones would have predicted it"}}, {grid}};
}

}  // namespace

Section prediction_section(const Tables& tables) {
  Section section{"predictions", "At larger scale"};
  std::vector<Row> models = tables.rows("scaling_models");
  if (models.empty()) return section;
  const Row whole = models.front();
  std::erase_if(models, [&](const Row& model) {
    const std::vector<Row> predictions = rows_of_model(tables, "scaling_predictions", model);
    return predictions.empty() || is_absent(predictions.front().real("predicted_s"));
  });
  if (models.empty() && whole.real("points") < 2) return section;
  if (!whole.text("note").empty())
    section.blocks.emplace_back(Notice{false, {{"Note: ", Style::strong}, {whole.text("note") + "."}}});
  if (models.empty()) return section;

  constexpr std::size_t most_charts = 4;
  Charts charts;
  for (std::size_t index = 0; index < std::min(models.size(), most_charts); ++index)
    charts.charts.push_back(prediction_chart(tables, models[index]));
  section.blocks.insert(
      section.blocks.end(),
      {remark(fmt::format(
           "Fitted to the fastest configuration at each of {} thread counts{}. Each part is fitted on "
           "its own, so the parts need not add up to the whole; the whole's interval reaches at least to "
           "their sum.",
           whole.real("points"), whole.text("doubt").empty() ? "" : ", whose times are in doubt")),
       models_grid(tables, models), charts,
       backtest_block(rows_of_model(tables, "scaling_backtest", whole))});
  return section;
}

}  // namespace headroom::report
