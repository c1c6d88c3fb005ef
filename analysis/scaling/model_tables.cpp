#include "analysis/scaling/model_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/scaling/scaling_model.hpp"
#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

Column series_column() { return text_column("series", "What was timed"); }
Column resources_column() { return real_column("resources", "", "Cores, ranks or nodes, as in the input"); }
Column predicted_column() { return real_column("predicted_s", "s", "Predicted time; not measured"); }
Column low_column() { return real_column("low_s", "s", "Lower end of the 80% interval"); }
Column high_column() { return real_column("high_s", "s", "Upper end of the 80% interval"); }

Table empty_models() {
  return {"scaling_models",
          "What the model of each series says about it",
          {series_column(), text_column("kind", "strong: fixed total work; weak: fixed work per resource"),
           integer_column("points", "", "Distinct resource counts measured"),
           real_column("serial_pct", "%", "Fitted share of the one-resource time that does not scale"),
           real_column("best_resources", "", "Where the time is least; absent while it is still falling"),
           real_column("backtest_error_pct", "%",
                       "Median size of the error in predicting a measured point from the smaller ones"),
           text_column("note", "Why there is no prediction, or why to doubt it")}};
}

Table empty_predictions() {
  return {"scaling_predictions",
          "Predicted times with their 80% intervals",
          {series_column(), resources_column(), predicted_column(), low_column(), high_column(),
           text_column("model", "The law that gives the prediction, in seconds on p resources")}};
}

Table empty_backtest() {
  return {"scaling_backtest",
          "Each measured point as the smaller ones alone would have predicted it",
          {series_column(), resources_column(), real_column("measured_s", "s", "Median of the repetitions"),
           predicted_column(), low_column(), high_column(),
           real_column("error_pct", "%", "100 x (predicted / measured - 1)")}};
}

std::string note_on(const ScalingModel& model, const TimingSeries& series, const Reals& targets) {
  const std::vector<Timing>& points = model.points();
  if (!model.can_predict()) {
    return fmt::format("too few points for a prediction: {} of the {} resource counts needed", points.size(),
                       ScalingModel::fewest_points);
  }
  if (series.kind == ScalingKind::strong && !series.is_part &&
      std::ranges::is_sorted(points, {}, &Timing::seconds)) {
    return "the time never falls; if the work grows with the resources, this is weak scaling (--weak)";
  }
  constexpr double far_factor = 16;
  const double factor = std::ranges::max(targets) / points.back().resources;
  if (factor <= far_factor) return "";
  return fmt::format("{:.0f} times the largest run is far beyond what the measurements can show", factor);
}

double median_error_pct(const std::vector<BacktestStep>& steps) {
  Reals errors;
  for (const BacktestStep& step : steps) errors.push_back(std::abs(step.error_pct()));
  return median(errors);
}

}  // namespace

Tables model_tables(const std::vector<TimingSeries>& all_series, const Integers& resources) {
  Table models = empty_models();
  Table predictions = empty_predictions();
  Table backtest = empty_backtest();
  for (const TimingSeries& series : all_series) {
    const ScalingModel model(series);
    Reals targets(resources.begin(), resources.end());
    if (targets.empty() && !model.points().empty()) targets.push_back(2 * model.points().back().resources);
    for (const double target : targets) {
      const Prediction time = model.predict(target);
      predictions.add_row({series.name, target, time.seconds, time.low_s, time.high_s, time.law});
    }
    const std::vector<BacktestStep> steps = model.backtest();
    for (const BacktestStep& step : steps) {
      backtest.add_row({series.name, step.measured.resources, step.measured.seconds, step.predicted.seconds,
                        step.predicted.low_s, step.predicted.high_s, step.error_pct()});
    }
    models.add_row({series.name, series.kind == ScalingKind::weak ? "weak" : "strong", model.points().size(),
                    model.serial_pct(), series.is_part ? absent : model.best_resources(),
                    median_error_pct(steps), note_on(model, series, targets)});
  }
  Tables tables;
  tables.add(std::move(models));
  tables.add(std::move(predictions));
  tables.add(std::move(backtest));
  return tables;
}

}  // namespace headroom
