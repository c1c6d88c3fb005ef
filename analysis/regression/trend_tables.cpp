#include "analysis/regression/trend_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/regression/onset.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

/// Not every source has labels and causes.
template <class Row>
Table without_if_blank(const Table& table, std::string Row::* member) {
  const bool is_blank = std::ranges::all_of(table.texts(column_name(member)), &std::string::empty);
  return is_blank ? table.without_column(column_name(member)) : table;
}

std::string label_at(const Trend& trend, std::size_t index) {
  return trend.series.labels.empty() ? "" : trend.series.labels[index];
}

std::size_t previous_value(const Trend& trend, std::size_t index) {
  while (index > 1 && is_absent(trend.series.values[index - 1])) --index;
  return index - 1;
}

std::string onset_text(const Trend& trend, std::size_t index) {
  const auto name = [&](std::size_t row) {
    return label_at(trend, row).empty() ? fmt::format("row {}", row) : label_at(trend, row);
  };
  const Onset onset = onset_of(std::span(trend.judgements).first(index + 1));
  return onset.sentence(name(onset.last_good), name(onset.first_bad));
}

Table level_changes_table(const std::vector<Trend>& trends) {
  std::vector<LevelChangeRow> rows;
  for (const Trend& trend : trends) {
    for (std::size_t index = 0; index < trend.changes.size(); ++index) {
      const LevelChange& change = trend.changes[index];
      rows.push_back(
          {.series = trend.series.name,
           .index = change.index,
           .change_pct = change.change_pct,
           .before = change.before,
           .after = change.after,
           .change = (change.after < change.before) == trend.series.is_higher_better ? "worse" : "better",
           .previous_night = label_at(trend, previous_value(trend, change.index)),
           .night = label_at(trend, change.index),
           .cause = trend.causes.empty() ? "" : trend.causes[index]});
    }
  }
  Table table = rows;
  for (const auto column : {&LevelChangeRow::previous_night, &LevelChangeRow::night, &LevelChangeRow::cause})
    table = without_if_blank(table, column);
  return table;
}

Reals levels_of(const Trend& trend) {
  Reals known = trend.series.values;
  std::erase_if(known, is_absent);
  Reals levels(trend.series.values.size(),
               trend.changes.empty() ? median(known) : trend.changes.front().before);
  for (const LevelChange& change : trend.changes)
    std::fill(levels.begin() + static_cast<std::ptrdiff_t>(change.index), levels.end(), change.after);
  return levels;
}

Table verdicts_table(const std::vector<Trend>& trends) {
  std::vector<GateVerdictRow> rows;
  for (const Trend& trend : trends) {
    const Reals levels = levels_of(trend);
    const std::string& unit = trend.series.unit;
    const std::string quantity = trend.series.quantity + (unit.empty() ? "" : " (" + unit + ")");
    for (std::size_t index = 0; index < levels.size(); ++index) {
      const Judgement& judgement = trend.judgements[index];
      const bool drifts_on =
          judgement.is_drift && trend.judgements[index - 1].is_drift && !rows.back().note.empty();
      const std::string note = judgement.verdict != Verdict::regression ? ""
                               : drifts_on                              ? rows.back().note
                                                                        : onset_text(trend, index);
      rows.push_back({.series = trend.series.name,
                      .index = index,
                      .verdict = std::string(verdict_name(judgement.verdict)),
                      .value = judgement.value,
                      .reference = judgement.reference,
                      .level = levels[index],
                      .night = label_at(trend, index),
                      .note = note,
                      .quantity = quantity});
    }
  }
  return without_if_blank(without_if_blank(rows, &GateVerdictRow::night), &GateVerdictRow::quantity);
}

}  // namespace

Trend trend_of(ValueSeries series, std::vector<Judgement> judgements) {
  // The gate's costs are those of values above zero, and those that it cannot tell apart are equal.
  Reals judged;
  for (const Judgement& judgement : judgements)
    judged.push_back(std::exp(series.is_higher_better ? -judgement.cost : judgement.cost));
  std::vector<LevelChange> changes = find_level_changes(judged);
  for (LevelChange& change : changes) {
    if (change.after < 2 * least_judged_value) change.after = 0;
    if (change.before < 2 * least_judged_value) change = {change.index, absent, 0, change.after};
  }
  return {std::move(series), std::move(judgements), std::move(changes)};
}

Tables trend_tables(const std::vector<Trend>& trends) {
  Tables tables;
  tables.add(level_changes_table(trends));
  tables.add(verdicts_table(trends));
  return tables;
}

}  // namespace headroom
