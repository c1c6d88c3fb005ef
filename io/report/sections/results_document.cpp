#include "io/report/sections/results_document.hpp"

#include <fmt/core.h>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/empty_columns.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

// In reading order. Each gives no blocks if the store has nothing for it.
constexpr Section (*sections[])(const Tables&) = {
    // clang-format off
    warnings_section,
    flags_section,
    wall_time_section,
    verdict_section,
    runs_section,
    efficiency_section,
    metrics_section,
    scaling_section,
    mpi_waits_section,
    mpi_calls_section,
    messages_section,
    prediction_section,
    growth_section,
    tasks_section,
    energy_section,
    categories_section,
    functions_section,
    rank_balance_section,
    counters_section,
    function_details_section,
    loops_section,
    roofline_section,
    loop_details_section,
    stacks_section,
    differences_section,
    usage_section,
    timeline_section,
    threads_section,
    openmp_section,
    waits_section,
    resources_section,
    marks_section,
    gpu_section,
    speedup_curves_section,
    loop_profiles_section,
    compile_options_section,
    views_section,
    summaries_section,
    notes_section,
    // clang-format on
};

std::string title_of(const Tables& tables) {
  if (std::string name = summary_value(tables, "r0", "experiment_name"); !name.empty()) return name;
  const std::string command = summary_value(tables, "r0", "application");
  const std::string program =
      command.empty() ? summary_value(tables, "r0", "program") : command.substr(0, command.find(' '));
  if (!program.empty()) return base_name(program);
  const std::vector<RunRow> runs = tables.rows<RunRow>();
  if (runs.empty()) return "Performance report";
  const std::string& first = runs.front().name;
  const std::string& last = runs.back().name;
  return first == last ? first : fmt::format("{} {} {}", first, runs.size() == 2 ? "and" : "to", last);
}

}  // namespace

Document results_document(const Tables& tables) {
  const std::size_t runs = tables.at<RunRow>().size();
  Document document{shortened(title_of(tables), 120),
                    runs == 1 ? "One run" : fmt::format("{} runs, with r0 as the reference", runs)};
  for (const char* key : {"model_name", "timestamp"}) {
    if (const std::string value = summary_value(tables, "r0", key); !value.empty())
      document.subtitle += " · " + value;
  }
  if (const std::string function = summary_value(tables, "r0", "within"); !function.empty()) {
    document.subtitle += " · only the time within " + shortened(function, 80);
  } else if (metric_value(tables, "r0", "left_out_s") > 0) {
    document.subtitle += " · without paused time";
  }
  for (const auto section : sections)
    remove_empty_columns(document.sections.emplace_back(section(tables)).blocks);
  return document;
}

Texts detail_tables() { return table_names<LineRow, InstructionRow, ListingRow, SourceRow>(); }

std::set<std::string> runs_in_detail(const Tables& tables) {
  std::set<std::string> runs = runs_of_detailed_functions(tables);
  runs.merge(runs_of_detailed_loops(tables));
  return runs;
}

}  // namespace headroom::report
