#pragma once

#include <string>

#include "io/report/render/document.hpp"

namespace headroom::report {

/// GitHub's dialect. Charts become tables of their numbers, and a doubted figure ends in "(?)".
std::string to_markdown(const Document& document);

}  // namespace headroom::report
