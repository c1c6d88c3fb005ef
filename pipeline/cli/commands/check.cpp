#include <algorithm>
#include <filesystem>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/file/paths.hpp"
#include "io/history/history_folder.hpp"
#include "io/junit/junit.hpp"
#include "io/output/output.hpp"
#include "io/report/render/markdown.hpp"
#include "io/report/sections/check_document.hpp"
#include "io/text/paragraph.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/cli/gate_arguments.hpp"
#include "pipeline/cli/nightly.hpp"

namespace headroom {
namespace {

/// They are tried before the night is recorded, so that a bad path changes nothing.
std::vector<Output> summary_outputs(const Arguments& arguments) {
  std::vector<Output> outputs;
  if (arguments.has("junit")) outputs.push_back({arguments.required("junit"), OutputKind::junit});
  if (arguments.has("markdown"))
    outputs.push_back({arguments.required("markdown"), OutputKind::check_summary});
  if (outputs.size() == 2 && entry_path(outputs[0].path) == entry_path(outputs[1].path))
    throw InputError("--junit and --markdown both name {}; give each a file of its own",
                     outputs[0].path.string());
  for (const Output& output : outputs) {
    output.check();
    // Before its first night, nothing else shows that a folder is a history.
    if (arguments.has("history") && is_named_like_an_entry(output.path) &&
        entry_path(output.path) == entry_path(arguments.required("history") / output.path.filename()))
      throw InputError("{} belongs to a history; give the output another name", output.path.string());
  }
  for (const Output& output : outputs) output.try_writing();
  return outputs;
}

CheckResult run_check(const Arguments& arguments) {
  CheckRequest request{.store = arguments.positional[0],
                       .ignored = parse_aspects(arguments.values("ignore")),
                       .watches = watch_request(arguments),
                       .label = printable(trimmed(arguments.value("label").value_or(""))),
                       .figures = given_figures(arguments)};
  if (arguments.has("history") == arguments.has("baseline"))
    throw InputError("give either --history DIR or --baseline OLD.h5");
  if (arguments.has("accept")) request.decision = EntryKind::accept;
  if (arguments.has("pin")) request.decision = EntryKind::pin;
  if (arguments.has("history")) return check_against_history(request, arguments.required("history"));
  if (request.decision)
    throw InputError("--accept and --pin are kept in a history, so they need --history DIR");
  if (!request.figures.empty())
    throw InputError(
        "--value needs --history DIR; to compare two stores, give each its figure with 'analyze --figure'");
  arguments.warn_of_unused({"label"}, "--baseline");
  return check_against_baseline(request, arguments.required("baseline"));
}

/// The figures as a table, and the sentences, which would not fit into it, below.
std::string check_text(const std::vector<CheckRow>& check) {
  using Row = CheckRow;
  const bool is_all_time = std::ranges::all_of(check, [](const Row& row) { return row.watch.empty(); });
  const Table all(check);
  const Table figures("check", "",
                      is_all_time ? all.columns_of(&Row::series, &Row::verdict, &Row::elapsed_s,
                                                   &Row::reference_s, &Row::change_pct, &Row::limit_pct)
                                  : all.columns_of(&Row::series, &Row::verdict, &Row::value, &Row::reference,
                                                   &Row::unit, &Row::change_pct, &Row::limit_pct));
  std::string text = format_table(figures, TableFormat::text);
  for (const Row& row : check) {
    // For a watch that passes, the table says it all.
    if (!row.watch.empty() && row.verdict == "pass") continue;
    text += '\n' + paragraph_lines(row.series + ':', row.note, "  ");
    if (!row.cause.empty()) text += paragraph_lines("  Cause:", row.cause, "    ");
    if (!row.also_changed.empty()) text += paragraph_lines("  Not watched:", row.also_changed, "    ");
  }
  return text;
}

int check(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  const std::vector<Output> outputs = summary_outputs(arguments);
  const auto [worst, tables, warnings] = run_check(arguments);
  for (const std::string& warning : warnings) print_message(printable("warning: " + warning));
  print_diagnostics(tables.rows<DiagnosticRow>());
  const std::vector<CheckRow> verdicts = tables.rows<CheckRow>();
  const std::string junit = junit_xml(verdicts);
  const std::string markdown = report::to_markdown(report::check_document(tables, verdict_name(worst)));
  std::vector<OutputContent> summaries;
  summaries.reserve(outputs.size());
  for (const Output& output : outputs)
    summaries.push_back({output, output.kind == OutputKind::junit ? junit : markdown});
  write_outputs(summaries);
  if (arguments.has("causes")) {
    print_result(format_table(tables.at<CauseRow>(), format));
  } else {
    print_result(format == TableFormat::text ? check_text(verdicts) : format_table(verdicts, format));
  }
  return exit_status_of(worst);
}

const CommandRegistration check_registration({
    .name = "check",
    .usage = "STORE (--history DIR | --baseline OLD.h5)",
    .summary = "The nightly gate: exit 1 on a regression, with its cause, and 3 if it cannot tell",
    .example = "headroom check tonight.h5 --history nights --junit gate.xml --markdown gate.md",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"history", "DIR", "record the store in this folder, and compare it with the earlier nights"},
                {"baseline", "OLD.h5", "compare with one other store instead"},
                {"label", "TEXT", "name this night, as by its commit"},
                {"watch", "WHAT[:PERCENT]", "also judge a metric, such as peak_rss_mb, or function=NAME",
                 true},
                {"value", "NAME=NUMBER", "also judge the program's own figure of merit", true},
                {"higher-is-better", "NAME", "that figure or metric gets worse by falling", true},
                {"lower-is-better", "NAME", "that figure or metric gets worse by rising", true},
                {"accept", nullptr, "make this night's level the reference"},
                {"pin", nullptr, "the same, and hold all later nights to it"},
                {"ignore", "ASPECT",
                 "compare across another configuration, program, arguments, layout, cpu or phase", true},
                {"junit", "FILE", "write the verdicts as JUnit XML"},
                {"markdown", "FILE", "write a summary in Markdown"},
                {"causes", nullptr, "print every part of the time that changed, in place of the verdicts"},
                format_option},
    .run = check,
});

}  // namespace
}  // namespace headroom
