#include <fmt/format.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/schema.hpp"
#include "analysis/base/spelling.hpp"
#include "analysis/base/text.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/runs/shown_names.hpp"
#include "io/store/store.hpp"
#include "io/text/table_layout.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

struct ContentsRow {
  std::string table;
  std::uint64_t rows = 0;
  std::string description;

  static const Schema schema;
};
const Schema ContentsRow::schema =
    schema_of<ContentsRow>("tables", "", column<&ContentsRow::table>(""), column<&ContentsRow::rows>(""),
                           column<&ContentsRow::description>(""));

std::vector<ContentsRow> list_of(const Tables& tables) {
  std::vector<ContentsRow> list;
  for (const auto& [name, table] : tables.by_name())
    list.push_back({name, table.size(), table.description()});
  return list;
}

/// "all" is every column.
Table chosen_columns(const Table& table, const std::string& list) {
  if (list == "all") return table;
  const Texts known = texts_of(table.columns(), &Column::name);
  std::vector<Column> chosen;
  for (const std::string& name : words_of(list, ", ")) {
    const Column* column = table.find_column(name);
    if (!column) {
      const Texts nearest = nearest_words(name, known, 1);
      throw InputError(
          "the table '{}' has no column '{}'{} Its columns are {}; 'all' gives every one", table.name(), name,
          nearest.empty() ? "." : fmt::format("; did you mean '{}'?", nearest.front()), joined(known, ", "));
    }
    if (std::ranges::count(chosen, name, &Column::name) == 0) chosen.push_back(*column);
  }
  if (chosen.empty())
    throw InputError("--columns takes names with commas between them, or 'all', not '{}'", list);
  return {table.name(), table.description(), std::move(chosen)};
}

/// Other tables of the store tell what its functions are, and which would look alike.
Table named_for_people(const std::string& path, const Table& table) {
  if (!mentions_functions(table)) return table;
  Tables context = read_store(path, tables_about_names());
  context.replace(table);
  return with_shown_names(context).at(table.name());
}

void print_table(const Table& table, const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  const std::optional<std::string> list = arguments.value("columns");
  const Table chosen = chosen_columns(table, list.value_or("all"));
  if (format != TableFormat::text) return print_result(format_table(chosen, format));
  print_result(list ? whole_table(chosen)
                    : brief_table(chosen, "Choose with --columns A,B or --columns all."));
}

int show(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  const std::string& path = arguments.positional[0];
  if (arguments.positional.size() == 1) {
    arguments.warn_of_unused({"run", "top"}, "the list of tables; name a TABLE");
    print_table(list_of(read_store(path)), arguments);
    return exit_status::success;
  }
  const std::string& name = arguments.positional[1];
  const Tables tables = read_store(path, {std::string(RunRow::schema.name), name});
  const Table* table = tables.find(name);
  if (!table) throw InputError("{} has no table '{}'; 'headroom show STORE' lists its tables", path, name);

  Indices rows = table->indices();
  if (const auto run = arguments.value("run")) {
    if (!table->find_column(run_column_name))
      throw InputError("table '{}' is not by run, so --run does not apply", name);
    rows = table->indices_where(run_column_name, find_run(tables, *run));
  }
  if (const auto top = arguments.count("top")) {
    std::map<std::string, std::int64_t> seen_of_run;
    const Texts& runs = table->texts(run_column_name);
    std::erase_if(rows, [&](std::size_t row) { return ++seen_of_run[runs.empty() ? "" : runs[row]] > *top; });
  }
  print_table(format == TableFormat::text ? named_for_people(path, *table).select(rows) : table->select(rows),
              arguments);
  return exit_status::success;
}

const CommandRegistration show_registration({
    .name = "show",
    .usage = "STORE [TABLE]",
    .summary = "Print a table of a store, or list its tables",
    .example = "headroom show results.h5 loops --run r1 --top 10",
    .fewest_positional = 1,
    .most_positional = 2,
    .options = {{"run", "rN", "only the rows of this run"},
                {"top", "N", "only the first N rows of each run; the hottest come first"},
                {"columns", "A,B",
                 "only these columns, in full; 'all' for every one (default for text: the main ones)"},
                format_option},
    .run = show,
});

}  // namespace
}  // namespace headroom
