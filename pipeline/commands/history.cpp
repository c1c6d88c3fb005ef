#include <fmt/core.h>

#include <algorithm>

#include "analysis/regression/level_changes.hpp"
#include "analysis/regression/trend_tables.hpp"
#include "io/csv/series_tables.hpp"
#include "io/csv/user_table.hpp"
#include "pipeline/command.hpp"
#include "pipeline/terminal.hpp"

namespace headroom {
namespace {

std::vector<Trend> trends_in_table(const std::string& file, Texts& warnings) {
  std::vector<Trend> trends;
  for (const ValueSeries& series : parse_values_table(file, read_user_text(file), warnings)) {
    trends.push_back({series, replay_gate(series.values)});
  }
  return trends;
}

void warn_of_short_series(const std::vector<Trend>& trends, Texts& warnings) {
  Texts names;
  for (const Trend& trend : trends) {
    const Reals& values = trend.series.values;
    const auto count = values.size() - static_cast<std::size_t>(std::ranges::count_if(values, is_absent));
    if (count < 2 * shortest_level) names.push_back(trend.series.name);
  }
  if (names.empty()) return;
  warnings.push_back(fmt::format("'{}'{} cannot show a level change, which takes {} values", names.front(),
                                 names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "",
                                 2 * shortest_level));
}

int history(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  Texts warnings;
  const std::vector<Trend> trends = trends_in_table(arguments.positional[0], warnings);
  if (!arguments.has("verdicts")) warn_of_short_series(trends, warnings);
  const Tables tables = trend_tables(trends);
  for (const std::string& warning : warnings) print_message(printable("warning: " + warning));
  print_result(format_table(tables.at(arguments.has("verdicts") ? "verdicts" : "level_changes"), format));
  return exit_status::success;
}

const CommandRegistration history_registration({
    .name = "history",
    .usage = "DIR-or-CSV",
    .summary = "Find level changes in stored nights, or in a table (series, value) in time order",
    .example = "headroom history nights.csv --verdicts",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"verdicts", nullptr, "print what the gate says of each row instead"}, format_option},
    .run = history,
});

}  // namespace
}  // namespace headroom
