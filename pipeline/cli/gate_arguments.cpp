#include "pipeline/cli/gate_arguments.hpp"

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/runs/results.hpp"
#include "io/text/terminal.hpp"
#include "io/text/user_text.hpp"

namespace headroom {

WatchRequest watch_request(const Arguments& arguments) {
  WatchRequest request{.higher_is_better = arguments.values("higher-is-better"),
                       .lower_is_better = arguments.values("lower-is-better")};
  for (const std::string& text : arguments.values("watch")) request.watches.push_back(parse_watch(text));
  return request;
}

std::vector<Reading> given_figures(const Arguments& arguments) {
  std::vector<Reading> figures;
  for (const std::string& text : arguments.values("value")) {
    const std::size_t mark = text.find('=');
    const std::string name(trimmed(std::string_view(text).substr(0, mark)));
    const double number =
        mark == std::string::npos ? absent : parse_number(trimmed(std::string_view(text).substr(mark + 1)));
    if (name.empty() || !(number >= 0))
      throw InputError("--value takes a name and a number that is 0 or more, such as gflops=41.7, not '{}'",
                       printable(text));
    const std::string reading = std::string(figure_prefix) + printable(name);
    const auto same = std::ranges::find(figures, reading, &Reading::name);
    (same == figures.end() ? figures.emplace_back(reading) : *same).values.push_back(number);
  }
  return figures;
}

void add_figures(const Arguments& arguments, Tables& tables) {
  const Texts rising = arguments.values("higher-is-better");
  std::vector<FigureRow> rows;
  for (const std::string& text : arguments.values("figure")) {
    const Texts parts = split(text, '=');
    if (parts.size() != 3 || parts[1].empty() || (!parts[2].empty() && is_absent(parse_number(parts[2]))))
      throw InputError("--figure takes RUN=NAME=NUMBER, such as r0=gflops=41.7, not '{}'", printable(text));
    // An experiment may call its second run r0, so a name counts before an id.
    const std::vector<RunRow> named = tables.rows_where(&RunRow::name, parts[0]);
    rows.push_back({.run = named.empty() ? find_run(tables, parts[0]) : named.front().run,
                    .name = parts[1],
                    .value = parse_number(parts[2]),
                    .is_higher_better = std::ranges::count(rising, parts[1]) > 0 ? 1 : 0});
    if (parts[2].empty())
      print_message(printable(
          fmt::format("warning: the log of {} has no number for the figure '{}'", parts[0], parts[1])));
  }
  for (const std::string& name : rising) {
    if (std::ranges::count(rows, name, &FigureRow::name) == 0)
      throw InputError("--higher-is-better names '{}', and no --figure does", printable(name));
  }
  if (!rows.empty()) tables.add(rows);
}

int exit_status_of(Verdict worst) {
  if (worst == Verdict::regression) return exit_status::regression;
  return worst == Verdict::unknown ? exit_status::cannot_tell : exit_status::success;
}

}  // namespace headroom
