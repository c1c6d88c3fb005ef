#include "analysis/base/error.hpp"
#include "analysis/scaling/model_tables.hpp"
#include "analysis/scaling/rows.hpp"
#include "io/csv/series_tables.hpp"
#include "io/extrap/extrap_input.hpp"
#include "io/text/terminal.hpp"
#include "io/text/user_text.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

std::vector<TimingSeries> read_timings(const Arguments& arguments, Texts& warnings) {
  const std::string& file = arguments.positional[0];
  const std::string text = read_user_text(file);
  const ExtrapChoice choice{.parameter = arguments.value("parameter").value_or(""),
                            .metric = arguments.value("metric").value_or(""),
                            .kind = arguments.has("weak") ? ScalingKind::weak : ScalingKind::strong};
  if (is_extrap_input(text)) return parse_extrap_input(file, text, choice, warnings);
  if (arguments.has("parameter") || arguments.has("metric")) {
    throw InputError("--parameter and --metric are for Extra-P input, and {} is not that", file);
  }
  return parse_timings_table(file, text, choice.kind, warnings);
}

int scale(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  if (arguments.has("models") && arguments.has("backtest")) {
    throw InputError("--models and --backtest each print a table; give one of them");
  }
  if (arguments.has("models") || arguments.has("backtest"))
    arguments.warn_of_unused({"predict"}, "the tables of --models and --backtest");
  Texts warnings;
  const ModelRows rows = model_rows(read_timings(arguments, warnings), arguments.counts("predict"));
  for (const ScalingModelRow& model : rows.models) {
    if (!model.note.empty()) warnings.push_back(model.series + ": " + model.note);
  }
  for (const std::string& warning : warnings) print_message(printable("warning: " + warning));

  const Table shown = arguments.has("models")     ? Table(rows.models)
                      : arguments.has("backtest") ? Table(rows.backtest)
                                                  : Table(rows.predictions);
  // Only the times of recorded runs can be in doubt.
  print_result(format_table(shown.without_column(column_name(&ScalingModelRow::doubt)), format));
  return exit_status::success;
}

const CommandRegistration scale_registration({
    .name = "scale",
    .usage = "TIMINGS [--predict N]...",
    .summary = "Predict times at larger scale from a table (series, resources, seconds) or Extra-P input",
    .example = "headroom scale timings.csv --predict 512 --predict 1024",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"predict", "N", "predict the time on N resources (default: twice the largest run)", true},
                {"weak", nullptr, "the work grows with the resources, unless a 'kind' column says otherwise"},
                {"models", nullptr, "print the serial share, best resource count and backtest error"},
                {"backtest", nullptr, "print how the smaller runs would have predicted each larger one"},
                {"parameter", "NAME", "the Extra-P parameter that counts the resources"},
                {"metric", "NAME", "the Extra-P metric to model (default: time)"},
                format_option},
    .run = scale,
});

}  // namespace
}  // namespace headroom
