#include "io/report/render/report_file.hpp"

#include "analysis/base/error.hpp"
#include "io/report/render/html.hpp"
#include "io/report/render/markdown.hpp"

namespace headroom::report {

ReportFile::ReportFile(Output output) : output_(std::move(output)) {
  if (!is_markdown() && output_.path.extension() != ".html")
    throw InputError("the name of the report, '{}', must end in .html or .md", output_.path.string());
  output_.check();
}

void ReportFile::write(const Document& document) const {
  write_outputs({{output_, is_markdown() ? to_markdown(document) : to_html(document)}});
}

}  // namespace headroom::report
