#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/regression/rows.hpp"
#include "io/report/render/report_file.hpp"
#include "io/report/sections/trend_document.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/cli/nightly.hpp"

namespace headroom {
namespace {

std::vector<Trend> read_trends(const Arguments& arguments, Texts& warnings) {
  const std::string& path = arguments.positional[0];
  if (std::filesystem::is_directory(path))
    return trends_in_history(path, parse_aspects(arguments.values("ignore")));
  if (arguments.has("ignore")) throw InputError("--ignore is for a history folder, and {} is none", path);
  return trends_in_table(path, warnings);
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
  std::optional<report::ReportFile> file;
  if (arguments.has("output")) file.emplace(Output{arguments.required("output"), OutputKind::trends});
  Texts warnings;
  const std::vector<Trend> trends = read_trends(arguments, warnings);
  if (!arguments.has("verdicts")) warn_of_short_series(trends, warnings);
  for (const std::string& warning : warnings) print_message(printable("warning: " + warning));
  const Tables tables = trend_tables(trends);
  if (file) file->write(report::trend_document(tables));
  print_result(format_table(
      arguments.has("verdicts") ? tables.at<GateVerdictRow>() : tables.at<LevelChangeRow>(), format));
  return exit_status::success;
}

const CommandRegistration history_registration({
    .name = "history",
    .usage = "DIR-or-CSV",
    .summary = "Find level changes in stored nights, or in a table (series, value) in time order",
    .example = "headroom history nights -o trends.html",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"output,o", "FILE", "draw the trends in a report, which ends in .html or .md"},
                {"verdicts", nullptr, "print what the gate says of each row instead"},
                {"ignore", "ASPECT", "as for 'check'", true},
                format_option},
    .run = history,
});

}  // namespace
}  // namespace headroom
