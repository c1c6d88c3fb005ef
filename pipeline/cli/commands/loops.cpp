#include "io/binary/cpu_models.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/cli/static_loops.hpp"
#include "pipeline/parallel/progress.hpp"

namespace headroom {
namespace {

int print_static_loops(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  StaticLoopsRequest request{.binary = arguments.positional[0], .function = arguments.value("function")};
  if (const auto name = arguments.value("cpu")) request.cpu = cpu_named(*name);
  if (const auto name = arguments.value("target")) request.target = cpu_named(*name);
  Progress search("finding the functions of " + request.binary.string());
  Progress analysis("analysing the loops of " + request.binary.string());
  request.report_search = [&](double share) { search.report(share); };
  request.report_analysis = [&](double share) { analysis.report(share); };
  Diagnostics diagnostics;
  if (arguments.has("listing")) {
    arguments.warn_of_unused({"cpu", "target"}, "--listing");
    print_result(format_table(static_listing(request, diagnostics), format));
  } else {
    print_result(format_table(static_loops(request, diagnostics), format));
  }
  print_diagnostics(diagnostics.rows());
  return exit_status::success;
}

const CommandRegistration loops_registration({
    .name = "loops",
    .usage = "BINARY",
    .summary = "Analyse the loops of a program or library without running it",
    .example = "headroom loops ./solver --cpu znver4 --function smooth",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"cpu", "NAME",
                 "the processor to model, named as for -march or -mcpu; by default x86-64-v3 or neoverse-v1"},
                {"target", "NAME", "vectorise for this processor instead"},
                {"function", "NAME",
                 "only this function and its clones, or else those whose name contains NAME"},
                {"listing", nullptr, "print the instructions of each loop instead"},
                format_option},
    .run = print_static_loops,
});

}  // namespace
}  // namespace headroom
