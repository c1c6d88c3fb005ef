#pragma once

#include "io/output/output.hpp"
#include "io/report/render/document.hpp"

namespace headroom::report {

/// A report's output, which is HTML or Markdown by its extension.
class ReportFile {
 public:
  /// Throws an InputError for another extension, or a file that may not be replaced.
  explicit ReportFile(Output output);

  bool is_markdown() const { return output_.path.extension() == ".md"; }
  void write(const Document& document) const;

 private:
  Output output_;
};

}  // namespace headroom::report
