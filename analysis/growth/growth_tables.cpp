#include "analysis/growth/growth_tables.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/growth/growth_findings.hpp"

namespace headroom {
namespace {

GrowthTargets targets_of(const RankStudy& study, const Integers& resources) {
  constexpr double most_ranks = 1e9;
  const std::int64_t largest = study.points.back().ranks;
  std::set<std::int64_t> predicted;
  for (const std::int64_t threads : resources)
    predicted.insert(std::llround(std::clamp(as_real(threads) / study.threads_per_rank, 1.0, most_ranks)));
  if (predicted.empty()) predicted.insert(4 * largest);
  GrowthTargets targets{{4 * largest, std::max(64 * largest, *predicted.rbegin())}};
  targets.ranks.insert(targets.ranks.end(), predicted.begin(), predicted.end());
  return targets;
}

LawSetting setting_for(const GrowthSeries& series, bool is_weak, GridShape grid, std::size_t runs) {
  // Few functions pack or unpack a halo.
  constexpr double halo_prior_of_work = 0.05;
  const bool is_of_messages =
      series.topic == GrowthTopic::messages || series.topic == GrowthTopic::busiest_messages;
  // The busiest rank is an inner one, to which the ends make no difference.
  if (series.topic == GrowthTopic::busiest_messages) grid.is_periodic.reset();
  return {.is_weak = is_weak,
          .is_size = !series.subject.unit.empty(),
          .has_constant = series.topic == GrowthTopic::memory,
          .halo_prior = is_of_messages                      ? 1
                        : series.topic == GrowthTopic::work ? halo_prior_of_work
                                                            : 0,
          .grid = grid,
          .runs = runs};
}

std::vector<ModelledSeries> modelled_series(const Tables& runs, const RankStudy& study, bool is_weak,
                                            const GrowthTargets& targets) {
  const RankPoint& largest = study.points.back();
  const GridShape grid = grid_of_messages(runs.rows<MpiPairRow>(largest.runs.front()), largest.ranks);
  Integers ranks;
  for (const RankPoint& point : study.points) ranks.push_back(point.ranks);
  ranks.insert(ranks.end(), targets.ranks.begin(), targets.ranks.end());
  std::map<std::pair<GrowthTopic, std::string>, LawLibrary> libraries;
  std::vector<ModelledSeries> all;
  for (GrowthSeries& series : growth_series(runs, study)) {
    LawLibrary& library = libraries[{series.topic, series.subject.unit}];
    if (library.laws.empty())
      library = law_library(ranks, setting_for(series, is_weak, grid, study.points.size()));
    series.subject.series = all.size();
    GrowthModel model = fit_growth(library, series.measured);
    all.push_back({std::move(series), std::move(model)});
  }
  return all;
}

/// Each site follows a simpler law than their sum does, so the sum is predicted from them.
void add_sum_of_sites(std::vector<ModelledSeries>& all, std::string_view quantity) {
  std::optional<ModelledSeries> sum;
  for (const auto& [series, model] : all) {
    const GrowthSubject& subject = series.subject;
    if (subject.kind != "mpi_site" || subject.quantity != quantity || subject.scope != "mean rank") continue;
    if (!sum) {
      sum.emplace();
      sum->series.subject = {all.size(),   "mpi",        "all call sites without polls", "", subject.quantity,
                             subject.unit, subject.scope};
      sum->series.measured.values.resize(series.measured.values.size());
      sum->model.estimates.resize(model.estimates.size());
    }
    Reals& values = sum->series.measured.values;
    std::ranges::transform(values, series.measured.values, values.begin(), std::plus{});
    for (std::size_t target = 0; const GrowthEstimate& estimate : model.estimates) {
      GrowthEstimate& total = sum->model.estimates[target++];
      total = {total.value + estimate.value, total.low + estimate.low, total.high + estimate.high};
    }
  }
  if (sum) all.push_back(std::move(*sum));
}

}  // namespace

Tables growth_tables(const Tables& runs, bool is_weak, const Integers& predicted_resources) {
  const RankStudy study = rank_study(runs);
  if (study.points.empty()) return {};
  const GrowthTargets targets = targets_of(study, predicted_resources);
  std::vector<ModelledSeries> all = modelled_series(runs, study, is_weak, targets);
  if (all.empty()) return {};
  for (const char* quantity : {"calls", "bytes"}) add_sum_of_sites(all, quantity);

  std::vector<GrowthModelRow> models;
  std::vector<GrowthPointRow> points;
  std::vector<GrowthPredictionRow> predictions;
  for (const auto& [series, model] : all) {
    const GrowthMeasurements& measured = series.measured;
    models.push_back({series.subject, model.law.empty() ? "" : std::string(name_of(model.trend)), model.law,
                      model.misfit_pct});
    for (std::size_t point = 0; point < study.points.size(); ++point) {
      const double value = measured.values[point];
      const double quantum = measured.quanta.empty() ? absent : measured.quanta[point];
      points.push_back({series.subject.series, study.points[point].runs.front(), study.points[point].ranks,
                        value, std::sqrt(quantum * std::max(value, quantum))});
    }
    for (std::size_t target = GrowthTargets::first_predicted; target < targets.ranks.size(); ++target) {
      const auto& [value, low, high] = model.estimates[target];
      predictions.push_back({series.subject, targets.ranks[target], value, low, high});
    }
  }
  Tables tables;
  tables.add(growth_findings(all, study, targets, computing_s(runs, study)));
  tables.add(models);
  tables.add(points);
  tables.add(predictions);
  return tables;
}

}  // namespace headroom
