#include "analysis/regression/trend_tables.hpp"

#include "analysis/regression/level_changes.hpp"

namespace headroom {

Tables trend_tables(const std::vector<Trend>& trends) {
  const Column series_column = text_column("series", "What was measured");
  Table changes("level_changes", "Where the level of a series changed, with hindsight",
                {series_column, integer_column("index", "", "The first row at the new level, from 0"),
                 real_column("change_pct", "%", "The size of the step; slower is positive"),
                 real_column("before", "", "Median since the previous change"),
                 real_column("after", "", "Median up to the next change")});
  Table verdicts("verdicts", "What the gate says of each row, from the earlier ones alone",
                 {series_column, integer_column("index", "", "The row of the series, from 0"),
                  text_column("verdict", "pass, suspect, regression, improvement or unknown"),
                  real_column("value", "", "The measurement"),
                  real_column("reference", "", "What the gate compared it with")});
  for (const auto& [series, judgements] : trends) {
    for (const LevelChange& change : find_level_changes(series.values)) {
      changes.add_row({series.name, change.index, change.change_pct, change.before, change.after});
    }
    for (std::size_t index = 0; const Judgement& judgement : judgements) {
      verdicts.add_row(
          {series.name, index++, verdict_name(judgement.verdict), judgement.value, judgement.reference});
    }
  }
  Tables tables;
  tables.add(std::move(changes));
  tables.add(std::move(verdicts));
  return tables;
}

}  // namespace headroom
