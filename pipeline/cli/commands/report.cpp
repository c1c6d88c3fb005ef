#include "io/report/render/report_file.hpp"
#include "io/report/sections/results_document.hpp"
#include "io/store/store.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

int render_report(const Arguments& arguments) {
  const report::ReportFile file({arguments.required("output"), OutputKind::report});
  file.write(report::results_document(read_store(arguments.positional[0])));
  return exit_status::success;
}

const CommandRegistration report_registration({
    .name = "report",
    .usage = "STORE -o FILE",
    .summary = "Render the report of a store again, as HTML or Markdown",
    .example = "headroom report results.h5 -o results.md",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"output,o", "FILE", "ends in .html or .md"}},
    .run = render_report,
});

}  // namespace
}  // namespace headroom
