#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/regression/rows.hpp"
#include "io/history/history_folder.hpp"
#include "io/report/render/report_file.hpp"
#include "io/report/sections/trend_document.hpp"
#include "io/text/paragraph.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/cli/gate_arguments.hpp"
#include "pipeline/cli/trends.hpp"

namespace headroom {
namespace {

Trends read_trends(const Arguments& arguments, Texts& warnings) {
  const Texts& paths = arguments.positional;
  const auto folder = std::ranges::find_if(paths, holds_entries);
  if (folder != paths.end()) {
    if (paths.size() > 1) throw InputError("{} is a history folder, which is read alone", *folder);
    return trends_in_history(*folder, watch_request(arguments), parse_aspects(arguments.values("ignore")));
  }
  if (arguments.has("ignore")) throw InputError("--ignore is for a history folder, and {} is none", paths[0]);
  return trends_in_files({paths.begin(), paths.end()}, watch_request(arguments), warnings);
}

/// The level changes as a table. Their nights and causes follow in sentences, and so do standing regressions.
std::string changes_text(const Tables& tables, const std::vector<Trend>& trends) {
  using Row = LevelChangeRow;
  const Table figures("level_changes", "",
                      tables.at<Row>().columns_of(&Row::series, &Row::index, &Row::change_pct, &Row::before,
                                                  &Row::after, &Row::change));
  std::string text = format_table(figures, TableFormat::text);
  for (const Row& row : tables.rows<Row>()) {
    if (row.night.empty()) continue;
    text += '\n' + paragraph_lines(
                       row.series + ':',
                       fmt::format("It got {} between {} and {}.", row.change, row.previous_night, row.night),
                       "  ");
    if (!row.cause.empty()) text += paragraph_lines("  Cause:", row.cause, "    ");
  }
  const Texts& notes = tables.at<GateVerdictRow>().texts(column_name(&GateVerdictRow::note));
  for (std::size_t rows = 0; const Trend& trend : trends) {
    const std::string& note = notes[(rows += trend.judgements.size()) - 1];
    if (!note.empty() && !trend.series.has_ended)
      text += '\n' +
              paragraph_lines(trend.series.name + ':', "The latest verdict is a regression. " + note, "  ");
  }
  return text;
}

std::string verdicts_text(const Tables& tables) {
  const Table& verdicts = tables.at<GateVerdictRow>();
  return format_table(verdicts.without_column(column_name(&GateVerdictRow::note))
                          .without_column(column_name(&GateVerdictRow::quantity)),
                      TableFormat::text);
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
  const auto [trends, latest] = read_trends(arguments, warnings);
  if (!arguments.has("verdicts")) warn_of_short_series(trends, warnings);
  for (const std::string& warning : warnings) print_message(printable("warning: " + warning));
  const Tables tables = trend_tables(trends);
  if (file) file->write(report::trend_document(tables));
  const bool wants_verdicts = arguments.has("verdicts");
  if (format == TableFormat::text) {
    print_result(wants_verdicts ? verdicts_text(tables) : changes_text(tables, trends));
  } else {
    print_result(
        format_table(wants_verdicts ? tables.at<GateVerdictRow>() : tables.at<LevelChangeRow>(), format));
  }
  return arguments.has("gate") ? exit_status_of(latest) : exit_status::success;
}

const CommandRegistration history_registration({
    .name = "history",
    .usage = "DIR-or-FILE...",
    .summary = "Find level changes in stored nights, a table, Google Benchmark's JSON or ReFrame's perflogs",
    .example = "headroom history nights -o trends.html",
    .fewest_positional = 1,
    .most_positional = any_number,
    .options = {{"output,o", "FILE", "draw the trends in a report, which ends in .html or .md"},
                {"verdicts", nullptr, "print what the gate says of each row instead"},
                {"gate", nullptr, "exit with the gate's status for the latest night: 1 on a regression"},
                {"watch", "WHAT[:PERCENT]", "as for 'check'; in other files, a series or a counter", true},
                {"higher-is-better", "NAME", "that series gets worse by falling", true},
                {"lower-is-better", "NAME", "that series gets worse by rising", true},
                {"ignore", "ASPECT", "as for 'check'", true},
                format_option},
    .run = history,
});

}  // namespace
}  // namespace headroom
