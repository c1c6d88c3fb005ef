#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/growth/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

/// The rows of the growth tables, by series.
class GrowthView {
 public:
  explicit GrowthView(const Tables& tables) : models_(tables.rows<GrowthModelRow>()) {
    for (GrowthPointRow& row : tables.rows<GrowthPointRow>()) points_[row.series].push_back(std::move(row));
    for (GrowthPredictionRow& row : tables.rows<GrowthPredictionRow>())
      predictions_[row.series].push_back(std::move(row));
    std::erase_if(models_, [&](const GrowthModelRow& model) { return !has(model); });
  }

  const std::vector<GrowthModelRow>& models() const { return models_; }
  bool has(const GrowthSubject& subject) const {
    return points_.contains(subject.series) && predictions_.contains(subject.series);
  }
  const std::vector<GrowthPointRow>& points(const GrowthSubject& subject) const {
    return points_.at(subject.series);
  }
  const GrowthPredictionRow& farthest(const GrowthSubject& subject) const {
    return predictions_.at(subject.series).back();
  }

  Chart chart(const GrowthSubject& subject) const {
    constexpr std::size_t most_predictions = 6;
    const bool is_in_ms = subject.unit == "s" && points(subject).back().measured < 1;
    const double scale = is_in_ms ? 1e3 : 1;
    const std::string unit = is_in_ms ? "ms" : subject.unit == "B" ? "" : subject.unit;
    std::map<double, ForecastPoint> by_ranks;
    for (const GrowthPredictionRow& row : evenly_spaced(predictions_.at(subject.series), most_predictions)) {
      if (row.low > 0)
        by_ranks[as_real(row.ranks)] = {absent, scale * row.predicted, scale * row.low, scale * row.high};
    }
    for (const GrowthPointRow& row : points(subject))
      by_ranks[as_real(row.ranks)].measured = row.measured > 0 ? scale * row.measured : absent;
    return forecast_chart({.title = code_name(subject.name).text,
                           .x_title = "ranks",
                           .y_title = measure_of(subject) + (unit.empty() ? "" : " (" + unit + ")")},
                          "predicted, with its range", by_ranks);
  }

 private:
  std::vector<GrowthModelRow> models_;
  std::map<std::uint64_t, std::vector<GrowthPointRow>> points_;
  std::map<std::uint64_t, std::vector<GrowthPredictionRow>> predictions_;
};

Text growth_cell(double value, const GrowthSubject& subject, Style style = Style::plain) {
  return {.text = growth_amount(value, subject.unit), .style = style, .is_number = true, .value = value};
}

Cards growth_cards(const GrowthView& view, const std::vector<GrowthFindingRow>& findings) {
  constexpr std::size_t most_cards = 6;
  Cards cards;
  for (const GrowthFindingRow& finding : findings) {
    if (cards.cards.size() == most_cards) break;
    const GrowthPointRow& largest = view.points(finding).back();
    const GrowthPredictionRow& predicted = view.farthest(finding);
    const std::string share_now =
        is_absent(finding.time_pct)
            ? ""
            : fmt::format(" On {} ranks it has {:.1f}% of the {} time.", largest.ranks, finding.time_pct,
                          finding.kind == "function" ? "computing" : "elapsed");
    cards.cards.push_back(
        {.figure = quantity(predicted.predicted / largest.measured, "x", Basis::predicted),
         .figure_note = fmt::format("as much on {} ranks as on {}", predicted.ranks, largest.ranks),
         .title = code_name(finding.name),
         .place = {finding.kind == "function" ? finding.source : "", Style::code},
         .body = {finding.evidence + share_now},
         .advice = finding.advice});
  }
  return cards;
}

Grid lesser_findings_grid(const std::vector<GrowthFindingRow>& findings) {
  constexpr std::size_t most_rows = 20;
  Grid grid{.header = {{"Place"}, {"What was measured"}, {"What to do"}}};
  for (std::size_t index = 0; index < std::min(findings.size(), most_rows); ++index)
    grid.rows.push_back(
        {code_name(findings[index].name), {findings[index].evidence}, {findings[index].advice}});
  if (findings.size() > most_rows) grid.note = "'headroom show STORE growth_findings' lists the others.";
  return grid;
}

/// The whole program first, and then what rises most.
Fold growth_models_fold(const GrowthView& view) {
  constexpr std::size_t most_rows = 60;
  std::vector<GrowthModelRow> models = view.models();
  std::ranges::stable_sort(models, std::greater{}, [&](const GrowthModelRow& model) {
    return std::pair(model.kind == "mpi" || model.kind == "memory",
                     or_zero(view.farthest(model).predicted / view.points(model).back().measured));
  });
  const std::size_t count = models.size();
  models.resize(std::min(count, most_rows));
  Grid grid{.header = {{"Place"},
                       {"Quantity"},
                       {"Trend"},
                       heading(fmt::format("On {} ranks", view.points(models.front()).back().ranks)),
                       heading(fmt::format("On {} ranks", view.farthest(models.front()).ranks), "Predicted."),
                       heading("Range", "It holds 80% of the weight of the laws that fit the runs."),
                       {"Law for p ranks"}},
            .is_sortable = true};
  for (const GrowthModelRow& model : models) {
    const GrowthPredictionRow& predicted = view.farthest(model);
    Text range = growth_cell(predicted.high, model, Style::predicted);
    range.text = growth_amount(predicted.low, model.unit) + " to " + range.text;
    grid.rows.push_back({code_name(model.name),
                         {measure_of(model)},
                         {model.trend == "rises_slowly" ? "rises slowly" : model.trend},
                         growth_cell(view.points(model).back().measured, model),
                         growth_cell(predicted.predicted, model, Style::predicted),
                         range,
                         {model.law, Style::muted}});
  }
  const std::string summary =
      count == models.size() ? "All predictions for one rank"
                             : fmt::format("The {} of {} quantities that rise most", models.size(), count);
  return {"growth-models", {{summary}}, {grid}};
}

}  // namespace

Section growth_notice_section(const Tables& tables) {
  constexpr std::size_t most_named = 3;
  const std::vector<GrowthFindingRow> serious = tables.rows_where(&GrowthFindingRow::severity, "serious");
  if (serious.empty()) return {};
  Line line{{.text = "Will not scale", .style = Style::strong, .link = "growth"}};
  for (const GrowthFindingRow& finding : serious | std::views::take(most_named))
    line.insert(line.end(), {{line.size() == 1 ? ": " : ", "}, code_name(finding.name)});
  line.push_back(
      {serious.size() > most_named ? fmt::format(" and {} more.", serious.size() - most_named) : "."});
  return {"will-not-scale", "", {Paragraph{line}}};
}

Section growth_section(const Tables& tables) {
  constexpr std::size_t most_charts = 4;
  Section section{"growth", "What will not scale"};
  const GrowthView view(tables);
  if (view.models().empty()) return section;
  std::vector<GrowthFindingRow> findings = tables.rows<GrowthFindingRow>();
  std::erase_if(findings, [&](const GrowthFindingRow& finding) { return !view.has(finding); });
  const std::vector<GrowthFindingRow> serious = where(findings, &GrowthFindingRow::severity, "serious");
  const std::vector<GrowthFindingRow> unclear = where(findings, &GrowthFindingRow::severity, "unclear");
  const std::vector<GrowthFindingRow> small = where(findings, &GrowthFindingRow::severity, "small");

  const std::vector<GrowthPointRow>& points = view.points(view.models().front());
  const std::string runs =
      fmt::format("the runs on {} to {} ranks", points.front().ranks, points.back().ranks);
  if (serious.empty()) {
    section.blocks.emplace_back(remark(
        fmt::format("In {}, nothing that was measured {}grows with the number of ranks enough to matter.",
                    runs, unclear.empty() ? "" : "clearly ")));
  } else {
    const Cards cards = growth_cards(view, serious);
    const std::size_t more = serious.size() - cards.cards.size();
    Charts charts;
    for (std::size_t index = 0; index < std::min(serious.size(), most_charts); ++index)
      charts.charts.push_back(view.chart(serious[index]));
    section.blocks.insert(
        section.blocks.end(),
        {remark(fmt::format("In {}, the following costs of one rank grew with the number of ranks.{}", runs,
                            more > 0 ? fmt::format(" The table growth_findings has {} more.", more) : "")),
         cards, charts});
  }
  if (!unclear.empty()) {
    section.blocks.emplace_back(
        Fold{"growth-unclear",
             {{fmt::format("What may grow, as far as these runs tell ({})", unclear.size())}},
             {lesser_findings_grid(unclear)},
             serious.empty()});
  }
  if (!small.empty()) {
    section.blocks.emplace_back(Fold{"growth-small",
                                     {{fmt::format("What grows, but stays small ({})", small.size())}},
                                     {lesser_findings_grid(small)}});
  }
  section.blocks.emplace_back(growth_models_fold(view));
  return section;
}

}  // namespace headroom::report
