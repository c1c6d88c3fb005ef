#include <filesystem>

#include "analysis/model/error.hpp"
#include "io/file/pending_file.hpp"
#include "io/report/html.hpp"
#include "io/report/markdown.hpp"
#include "io/report/results_document.hpp"
#include "io/store/store.hpp"
#include "pipeline/command.hpp"

namespace headroom {
namespace {

int render_report(const Arguments& arguments) {
  const std::filesystem::path output = arguments.required("output");
  const bool is_markdown = output.extension() == ".md";
  if (!is_markdown && output.extension() != ".html")
    throw InputError("the name of the report, '{}', must end in .html or .md", output.string());
  const report::Document document = report::results_document(read_store(arguments.positional[0]));
  write_file(output, is_markdown ? report::to_markdown(document) : report::to_html(document));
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
