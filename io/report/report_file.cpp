#include "io/report/report_file.hpp"

#include "analysis/model/error.hpp"
#include "io/file/pending_file.hpp"
#include "io/report/html.hpp"
#include "io/report/markdown.hpp"

namespace headroom::report {

void write_report(const std::filesystem::path& output, const Document& document) {
  const bool is_markdown = output.extension() == ".md";
  if (!is_markdown && output.extension() != ".html")
    throw InputError("the name of the report, '{}', must end in .html or .md", output.string());
  write_file(output, is_markdown ? to_markdown(document) : to_html(document));
}

}  // namespace headroom::report
