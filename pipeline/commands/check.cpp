#include "stages/check.hpp"

#include <filesystem>

#include "analysis/model/error.hpp"
#include "io/file/pending_file.hpp"
#include "io/junit/junit.hpp"
#include "io/report/check_document.hpp"
#include "io/report/markdown.hpp"
#include "io/store/store.hpp"
#include "pipeline/command.hpp"
#include "pipeline/terminal.hpp"

namespace headroom {
namespace {

/// Opened before the night is recorded, so that a bad path changes nothing.
std::optional<PendingFile> open_summary(const Arguments& arguments, const char* option) {
  if (!arguments.has(option)) return std::nullopt;
  const std::string path = arguments.required(option);
  if (std::filesystem::is_regular_file(path) && is_hdf5_file(path))
    throw InputError("{} is a store, so it is not replaced; give --{} another name", path, option);
  return std::optional<PendingFile>(std::in_place, path);
}

CheckResult run_check(const Arguments& arguments) {
  const Aspects ignored = parse_aspects(arguments.values("ignore"));
  if (arguments.has("history") == arguments.has("baseline"))
    throw InputError("give either --history DIR or --baseline OLD.h5");
  std::optional<EntryKind> decision;
  if (arguments.has("accept")) decision = EntryKind::accept;
  if (arguments.has("pin")) decision = EntryKind::pin;
  if (arguments.has("history"))
    return check_against_history(arguments.positional[0], arguments.required("history"), decision, ignored);
  if (decision) throw InputError("--accept and --pin are kept in a history, so they need --history DIR");
  return check_against_baseline(arguments.positional[0], arguments.required("baseline"), ignored);
}

/// The figures as a table, and the sentences, which would not fit into it, below.
std::string check_text(const Table& check) {
  std::string text = format_table(check.without_columns({"note", "cause"}), TableFormat::text);
  for (const Row& row : check.rows()) {
    text += fmt::format("\n{}: {}\n", printable(row.text("series")), printable(row.text("note")));
    if (!row.text("cause").empty()) text += fmt::format("  Cause: {}\n", printable(row.text("cause")));
  }
  return text;
}

int check(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  std::optional<PendingFile> junit = open_summary(arguments, "junit");
  std::optional<PendingFile> markdown = open_summary(arguments, "markdown");
  const auto [worst, tables] = run_check(arguments);
  if (const Table* diagnostics = tables.find("diagnostics")) print_diagnostics(*diagnostics);
  const Table& verdicts = tables.at("check");
  std::vector<PendingFile*> summaries;
  if (junit) summaries.emplace_back(&*junit)->append(junit_xml(verdicts));
  if (markdown) {
    summaries.emplace_back(&*markdown)
        ->append(report::to_markdown(report::check_document(tables, verdict_name(worst))));
  }
  PendingFile::commit_together(summaries);
  if (arguments.has("causes")) {
    print_result(format_table(tables.at("causes"), format));
  } else {
    print_result(format == TableFormat::text ? check_text(verdicts) : format_table(verdicts, format));
  }
  if (worst == Verdict::regression) return exit_status::regression;
  return worst == Verdict::unknown ? exit_status::cannot_tell : exit_status::success;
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
                {"accept", nullptr, "make this night's level the reference"},
                {"pin", nullptr, "the same, and hold all later nights to it, however slowly they drift"},
                {"ignore", "ASPECT",
                 "compare across another configuration, program, arguments, layout or cpu", true},
                {"junit", "FILE", "write the verdicts as JUnit XML"},
                {"markdown", "FILE", "write a summary in Markdown"},
                {"causes", nullptr, "print every part of the time that changed, in place of the verdicts"},
                format_option},
    .run = check,
});

}  // namespace
}  // namespace headroom
