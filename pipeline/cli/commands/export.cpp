#include <filesystem>

#include "analysis/base/error.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "io/export/chrome_trace.hpp"
#include "io/export/folded_stacks.hpp"
#include "io/output/output.hpp"
#include "io/store/store.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

int export_run(const Arguments& arguments) {
  const std::filesystem::path path = arguments.required("output");
  const bool is_trace = path.extension() == ".json";
  if (!is_trace && path.extension() != ".folded")
    throw InputError("the name of the output, '{}', must end in .folded or .json", path.string());
  const Output output{path, is_trace ? OutputKind::chrome_trace : OutputKind::folded_stacks};
  output.check();
  const Tables tables = read_store(
      arguments.positional[0], table_names<RunRow, TopDownRow, ActivityRow, TimelineUsageRow, IntervalRow>());
  if (!arguments.has("run") && tables.count<RunRow>() > 1)
    throw InputError("{} holds {} runs; choose one with --run", arguments.positional[0],
                     tables.count<RunRow>());
  const std::string run = find_run(tables, arguments.value("run").value_or("r0"));
  const std::vector<TopDownRow> top_down = tables.rows<TopDownRow>(run);
  if (top_down.empty() && (!is_trace || tables.count<ActivityRow>(run) == 0))
    throw InputError("{} of {} has no sampled functions to export", run, arguments.positional[0]);
  write_outputs({{output, is_trace ? chrome_trace(tables, run) : folded_stacks(top_down)}});
  return exit_status::success;
}

const CommandRegistration export_registration({
    .name = "export",
    .usage = "STORE -o FILE",
    .summary = "Export a run as folded stacks (FlameGraph, speedscope) or a Chrome trace (Perfetto)",
    .example = "headroom export results.h5 --run r1 -o r1.folded",
    .fewest_positional = 1,
    .most_positional = 1,
    .options =
        {{"output,o", "FILE",
          "the file to write; end its name in .folded for folded stacks, or in .json for a Chrome trace"},
         {"run", "rN", "the run to export, such as r1, if the store has several"}},
    .run = export_run,
});

}  // namespace
}  // namespace headroom
