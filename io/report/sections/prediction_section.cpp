#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/scaling/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_predicted_counts = 6;

template <class Row>
std::vector<Row> rows_of_model(const Tables& tables, const ScalingModelRow& model) {
  return tables.rows_where<Row>(&Row::series, model.series);
}

Text predicted_cell(const PredictedTime& row, const std::string& law = {}) {
  Text cell = quantity(row.predicted_s, "s", Basis::predicted);
  cell.hint = law;
  cell.is_doubted = !row.doubt.empty();
  return cell;
}

Text interval_cell(const PredictedTime& row) {
  if (is_absent(row.low_s)) return number(absent, 0);
  return {.text = fmt::format("{} to {}", quantity(row.low_s, "s").text, quantity(row.high_s, "s").text),
          .style = Style::predicted,
          .is_number = true};
}

Chart prediction_chart(const Tables& tables, const ScalingModelRow& model) {
  std::map<double, ForecastPoint> points;
  for (const PredictionRow& row :
       evenly_spaced(rows_of_model<PredictionRow>(tables, model), most_predicted_counts))
    points[row.resources] = {absent, row.predicted_s, row.low_s, row.high_s};
  for (const ScalingPointRow& row :
       evenly_spaced(rows_of_model<ScalingPointRow>(tables, model), most_runs_in_tables))
    points[row.resources].measured = row.measured_s;
  return forecast_chart(
      {.title = code_name(model.series).text, .x_title = "working threads", .y_title = "time (s)"},
      "predicted, with its 80% interval", points);
}

Grid models_grid(const Tables& tables, const std::vector<ScalingModelRow>& models) {
  const auto predictions_of = [&](const ScalingModelRow& model) {
    return evenly_spaced(rows_of_model<PredictionRow>(tables, model), most_predicted_counts);
  };
  Grid grid{
      .column_groups = {{"", 4}},
      .header = {
          {"Part"},
          heading("Serial share (%)", "The fitted share of its time on one thread that does not scale."),
          heading("Best thread count", "Where its time is least; a dash while it is still falling."),
          heading("Backtest error (%)", "The median error in predicting a run from the smaller ones.")}};
  for (const PredictionRow& row : predictions_of(models.front())) {
    grid.column_groups.emplace_back(fmt::format("On {} threads", readable_number(row.resources)), 2);
    grid.header.insert(grid.header.end(), {heading("Time (s)"), heading("80% interval")});
  }
  for (const ScalingModelRow& model : models) {
    Line& line = grid.rows.emplace_back(
        Line{&model == &models.front() ? Text{model.series, Style::strong} : code_name(model.series),
             quantity(model.serial_pct, "%", Basis::predicted),
             number(model.best_resources, 0, Basis::predicted), quantity(model.backtest_error_pct, "%")});
    for (const PredictionRow& row : predictions_of(model))
      line.insert(line.end(), {predicted_cell(row, row.model), interval_cell(row)});
    line.resize(grid.header.size());
  }
  return grid;
}

Block backtest_block(const std::vector<BacktestRow>& steps) {
  if (steps.empty()) return remark("A backtest on these runs needs a fourth thread count.");
  Grid grid{.header = {heading("Working threads"), heading("Measured (s)"), heading("Predicted (s)"),
                       heading("80% interval"), heading("Error (%)")}};
  for (const BacktestRow& step : steps) {
    grid.rows.push_back({number(step.resources, 0), quantity(step.measured_s, "s"), predicted_cell(step),
                         interval_cell(step), quantity(step.error_pct, "%")});
  }
  return Fold{"backtest", {{"Backtest: each run, as the smaller ones would have predicted it"}}, {grid}};
}

}  // namespace

Section prediction_section(const Tables& tables) {
  Section section{"predictions", "At larger scale"};
  std::vector<ScalingModelRow> models = tables.rows<ScalingModelRow>();
  if (models.empty()) return section;
  const ScalingModelRow whole = models.front();
  std::erase_if(models, [&](const ScalingModelRow& model) {
    const std::vector<PredictionRow> predictions = rows_of_model<PredictionRow>(tables, model);
    return predictions.empty() || is_absent(predictions.front().predicted_s);
  });
  if (models.empty() && as_real(whole.points) < 2) return section;
  if (!whole.note.empty())
    section.blocks.emplace_back(Notice{false, {{"Note: ", Style::strong}, {whole.note + "."}}});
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
           as_real(whole.points), whole.doubt.empty() ? "" : ", whose times are in doubt")),
       models_grid(tables, models), charts, backtest_block(rows_of_model<BacktestRow>(tables, whole))});
  return section;
}

}  // namespace headroom::report
