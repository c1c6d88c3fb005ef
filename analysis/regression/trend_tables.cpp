#include "analysis/regression/trend_tables.hpp"

#include <algorithm>

#include "analysis/regression/rows.hpp"
#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

/// Only a history has nights and causes, so other series get no column for them.
template <class Row>
Table without_if_blank(const Table& table, std::string Row::* member) {
  const bool is_blank = std::ranges::all_of(table.texts(column_name(member)), &std::string::empty);
  return is_blank ? table.without_column(column_name(member)) : table;
}

Table level_changes_table(const std::vector<Trend>& trends) {
  std::vector<LevelChangeRow> rows;
  for (const Trend& trend : trends) {
    for (std::size_t index = 0; index < trend.changes.size(); ++index) {
      const LevelChange& change = trend.changes[index];
      rows.push_back({.series = trend.series.name,
                      .index = change.index,
                      .change_pct = change.change_pct,
                      .before = change.before,
                      .after = change.after,
                      .night = trend.nights.empty() ? "" : trend.nights[change.index],
                      .cause = trend.causes.empty() ? "" : trend.causes[index]});
    }
  }
  return without_if_blank(without_if_blank(rows, &LevelChangeRow::night), &LevelChangeRow::cause);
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
    for (std::size_t index = 0; index < levels.size(); ++index) {
      const Judgement& judgement = trend.judgements[index];
      rows.push_back({.series = trend.series.name,
                      .index = index,
                      .verdict = std::string(verdict_name(judgement.verdict)),
                      .value = judgement.value,
                      .reference = judgement.reference,
                      .level = levels[index],
                      .night = trend.nights.empty() ? "" : trend.nights[index]});
    }
  }
  return without_if_blank(rows, &GateVerdictRow::night);
}

}  // namespace

Tables trend_tables(const std::vector<Trend>& trends) {
  Tables tables;
  tables.add(level_changes_table(trends));
  tables.add(verdicts_table(trends));
  return tables;
}

}  // namespace headroom
