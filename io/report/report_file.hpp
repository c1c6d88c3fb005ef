#pragma once

#include <filesystem>

#include "io/report/document.hpp"

namespace headroom::report {

/// As HTML or Markdown, by the extension of `output`; any other is an InputError.
void write_report(const std::filesystem::path& output, const Document& document);

}  // namespace headroom::report
