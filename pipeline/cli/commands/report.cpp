#include "io/report/render/report_file.hpp"
#include "io/report/sections/results_document.hpp"
#include "io/report/sections/summary_document.hpp"
#include "io/store/store.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

int render_report(const Arguments& arguments) {
  const report::ReportFile file({arguments.required("output"), OutputKind::report});
  const Tables tables = read_store(arguments.positional[0]);
  Texts runs = arguments.values("run");
  for (std::string& run : runs) run = find_run(tables, run);
  file.write(file.is_markdown() ? report::summary_document(tables, runs)
                                : report::results_document(tables, runs));
  return exit_status::success;
}

const CommandRegistration report_registration({
    .name = "report",
    .usage = "STORE -o FILE",
    .summary = "Render the report of a store again, as HTML or as a summary in Markdown",
    .example = "headroom report results.h5 -o results.md",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"output,o", "FILE", "ends in .html or .md"},
                {"run", "RUN", "open on this run, and show it in full detail", true}},
    .run = render_report,
});

}  // namespace
}  // namespace headroom
