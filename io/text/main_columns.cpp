#include "io/text/main_columns.hpp"

#include <algorithm>
#include <stdexcept>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/energy/rows.hpp"
#include "analysis/estimates/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/openmp/rows.hpp"
#include "analysis/resources/rows.hpp"
#include "analysis/scaling/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/tryout/rows.hpp"
#include "analysis/verdict/rows.hpp"

namespace headroom {
namespace {

struct TableChoice {
  const Schema* schema;
  std::string_view columns;
  bool are_sentences = false;
};

// clang-format off
constexpr TableChoice table_choices[] = {
    {&VerdictRow::schema, "run kind speedup basis action place evidence advice flags other_runs", true},
    {&FunctionRow::schema, "run function qualifier module self_s self_pct total_pct source"},
    {&LineRow::schema, "run function qualifier file line self_s self_pct"},
    {&InstructionRow::schema, "run function qualifier address instruction self_s source"},
    {&HotspotRow::schema, "run function module self_s self_pct total_s total_pct"},
    {&TopDownRow::schema, "run depth function module total_s total_pct self_s self_pct"},
    {&BottomUpRow::schema, "run depth function module self_s self_pct"},
    {&CallRow::schema, "run caller callee total_s total_pct"},
    {&StackRow::schema, "run function self_s self_pct callers"},
    {&MatchedFunctionRow::schema, "match run function qualifier module self_s self_pct total_pct"},
    {&DifferenceRow::schema, "run kind function reference_s self_s change_s margin_s change callers"},
    {&LibraryCallRow::schema, "run call library place time_s time_pct"},
    {&SerialCodeRow::schema, "run place hottest_function seconds"},
    {&CompileOptionsRow::schema, "run file coverage_pct score_pct level issues"},
    {&LoopRow::schema, "run function qualifier source coverage_pct vector_pct speedup_expected bound start"},
    {&StaticLoopRow::schema, "function source start cycles vector_pct speedup_full_vector note cpu level"},
    {&MatchedLoopRow::schema, "match run function source self_s coverage_pct vector_pct speedup_expected"},
    {&LoopEstimateRow::schema, "run module start affected_pct explanation suggestion caveats flags", true},
    {&WallPlaceRow::schema, "run kind function source call seconds pct"},
    {&ThreadRow::schema,
     "run rank tid is_working cpu_s work_s mpi_s spin_s overhead_s system_s wait_s preempted_s"},
    {&WaitRow::schema, "run function caller source count wait_s longest_s"},
    {&CreationRow::schema, "run kind function caller source count"},
    {&FileCallRow::schema, "run function caller source read_bytes write_bytes time_s calls"},
    {&MpiCallRow::schema, "run call calls mean_s time_pct longest_s longest_rank caller"},
    {&MpiSiteRow::schema, "run call function source calls time_s wait_s"},
    {&DelayRow::schema, "run function cost_s worst_rank excess_s waiting_site"},
    {&RegionRow::schema, "run region source instances elapsed_s gain_s imbalance_s threads"},
    {&RankRegionRow::schema, "run rank region source instances elapsed_s gain_s imbalance_s"},
    {&ConfigurationRow::schema,
     "run configuration layout repetitions elapsed_s spread_pct speedup lost_s efficiency_pct"},
    {&LostTimeRow::schema, "run kind part source time_s ideal_s lost_s lost_pct"},
    {&EnergyRow::schema, "run job step name role nodes time_s energy_j node_w gflops_per_w policy cpu_ghz"},
    {&FlagSetRow::schema, "set flags outcome check time_s speedup speedup_low speedup_high change"},
    {&FlagLoopRow::schema, "set source share_pct speedup change speedup_expected remark"},
};
// clang-format on

}  // namespace

MainColumns main_columns(const Table& table) {
  for (const TableChoice& choice : table_choices) {
    if (choice.schema->name != table.name()) continue;
    Texts names = words_of(choice.columns);
    for (const std::string& name : names) {
      if (std::ranges::count(choice.schema->fields, name, &Schema::Field::name) == 0)
        throw std::logic_error("the table " + table.name() + " has no main column " + name);
    }
    // The first column tells the loops of a run from those of a binary.
    if (!table.find_column(names.front())) continue;
    std::erase_if(names, [&](const std::string& name) { return !table.find_column(name); });
    return {names, choice.are_sentences};
  }
  return {texts_of(table.columns(), &Column::name)};
}

}  // namespace headroom
