#include "analysis/regression/trend_tables.hpp"

#include <algorithm>

#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

Column trend_column() { return text_column("series", "What was measured"); }

Table with_texts(const Table& table, Column column, const Texts& texts) {
  if (texts.empty()) return table;
  column.values = texts;
  return table.with_column(std::move(column));
}

Table level_changes_table(const std::vector<Trend>& trends) {
  Table table("level_changes", "Where the level of a series changed, with hindsight",
              {trend_column(), integer_column("index", "", "The first row at the new level, from 0"),
               real_column("change_pct", "%", "The size of the step; slower is positive"),
               real_column("before", "", "Median since the previous change"),
               real_column("after", "", "Median up to the next change")});
  Texts nights;
  Texts causes;
  for (const Trend& trend : trends) {
    for (const LevelChange& change : trend.changes) {
      table.add_row({trend.series.name, change.index, change.change_pct, change.before, change.after});
      if (!trend.nights.empty()) nights.push_back(trend.nights[change.index]);
    }
    causes.insert(causes.end(), trend.causes.begin(), trend.causes.end());
  }
  return with_texts(with_texts(table, text_column("night", "The first at the new level"), nights),
                    text_column("cause", "Where the time changed, and what else did"), causes);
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
  Table table("verdicts", "What the gate says of each row, from the earlier ones alone",
              {trend_column(), integer_column("index", "", "The row of the series, from 0"),
               text_column("verdict", "pass, suspect, regression, improvement or unknown"),
               real_column("value", "", "The measurement"),
               real_column("reference", "", "What the gate compared it with"),
               real_column("level", "", "The median between two level changes")});
  Texts nights;
  for (const Trend& trend : trends) {
    const Reals levels = levels_of(trend);
    for (std::size_t index = 0; index < levels.size(); ++index) {
      const Judgement& judgement = trend.judgements[index];
      table.add_row({trend.series.name, index, verdict_name(judgement.verdict), judgement.value,
                     judgement.reference, levels[index]});
    }
    nights.insert(nights.end(), trend.nights.begin(), trend.nights.end());
  }
  return with_texts(table, text_column("night", "Its file's number, and its date"), nights);
}

}  // namespace

Tables trend_tables(const std::vector<Trend>& trends) {
  Tables tables;
  tables.add(level_changes_table(trends));
  tables.add(verdicts_table(trends));
  return tables;
}

}  // namespace headroom
