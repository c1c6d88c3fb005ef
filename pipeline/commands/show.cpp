#include <fmt/format.h>

#include <algorithm>

#include "analysis/model/error.hpp"
#include "analysis/model/find_run.hpp"
#include "io/store/store.hpp"
#include "pipeline/command.hpp"
#include "pipeline/terminal.hpp"

namespace headroom {
namespace {

Table list_of(const Tables& tables) {
  Table list("tables", "",
             {text_column("table", ""), integer_column("rows", "", ""), text_column("description", "")});
  for (const auto& [name, table] : tables.by_name()) list.add_row({name, table.size(), table.description()});
  return list;
}

int show(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  const std::string& path = arguments.positional[0];
  if (arguments.positional.size() == 1) {
    arguments.warn_of_unused({"run", "top"}, "the list of tables; name a TABLE");
    print_result(format_table(list_of(read_store(path)), format));
    return exit_status::success;
  }
  const std::string& name = arguments.positional[1];
  const Tables tables = read_store(path, {"runs", name});
  const Table* table = tables.find(name);
  if (!table) throw InputError("{} has no table '{}'; 'headroom show STORE' lists its tables", path, name);

  std::vector<Row> rows = table->rows();
  if (const auto run = arguments.value("run")) {
    if (!table->find_column("run"))
      throw InputError("table '{}' is not by run, so --run does not apply", name);
    rows = table->rows_where("run", find_run(tables, *run));
  }
  if (const auto top = arguments.count("top")) {
    std::map<std::string, std::int64_t> seen_of_run;
    std::erase_if(rows, [&](const Row& row) { return ++seen_of_run[row.text("run")] > *top; });
  }
  print_result(format_table(table->select(rows), format));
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
                format_option},
    .run = show,
});

}  // namespace
}  // namespace headroom
