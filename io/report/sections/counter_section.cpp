#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/call_paths/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

Text counter_cell(double amount, const CounterRow& counter) {
  Text cell = number(amount, counter.unit == "sec" ? 3 : 0);
  cell.bar_pct = std::clamp(100 * amount / counter.total, 0.0, 100.0);
  return cell;
}

/// The functions are those with the largest share of any counter.
Grid counters_grid(const Tables& tables, const std::string& run, const std::vector<CounterRow>& counters) {
  constexpr std::size_t most_functions = 50;
  struct Function {
    std::string name;
    Reals amounts;
    double largest_share = 0;
  };
  Grid grid{
      .header = {{"Function"}}, .rows = {{{"All", Style::strong}}}, .is_sortable = true, .most_columns = 8};
  std::map<Texts, Function> by_name;
  for (std::size_t index = 0; const CounterRow& counter : counters) {
    grid.header.push_back(heading(shortened(counter.counter, 40), counter.unit));
    grid.rows.front().push_back(number(counter.total, counter.unit == "sec" ? 3 : 0));
    for (const FunctionCounterRow& row :
         tables.rows_where(run, &FunctionCounterRow::counter, counter.counter)) {
      if (row.self == 0) continue;
      Function& function = by_name[{row.module, row.function, row.qualifier}];
      function.name = qualified_name(row.function, row.qualifier);
      function.amounts.resize(counters.size());
      function.amounts[index] = row.self;
      function.largest_share = std::fmax(function.largest_share, row.self / counter.total);
    }
    ++index;
  }
  const auto values = std::views::values(by_name);
  std::vector<Function> functions(values.begin(), values.end());
  std::ranges::stable_sort(functions, std::greater{}, &Function::largest_share);
  for (const Function& function : functions | std::views::take(most_functions)) {
    Line& line = grid.rows.emplace_back(Line{code_name(function.name)});
    for (std::size_t index = 0; index < counters.size(); ++index)
      line.push_back(counter_cell(function.amounts[index], counters[index]));
  }
  if (functions.size() > most_functions)
    grid.note = fmt::format("These are the {} largest of {} functions.", most_functions, functions.size());
  return grid;
}

}  // namespace

Section counters_section(const ShownRun& shown) {
  constexpr std::size_t most_counters = 16;
  std::vector<CounterRow> counters = shown.rows<CounterRow>();
  if (counters.empty()) return {};
  const std::string left_out =
      counters.size() > most_counters
          ? fmt::format(" These are the first {} of {} counters.", most_counters, counters.size())
          : "";
  counters.resize(std::min(counters.size(), most_counters));
  return {"counters",
          "Counters",
          {remark("This is what the source counted in each function itself, over all threads." + left_out +
                  " 'headroom show STORE function_counters' lists all, also with callees."),
           counters_grid(shown.tables, shown.run.run, counters)}};
}

}  // namespace headroom::report
