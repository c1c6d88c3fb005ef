#pragma once

#include <string>

#include "io/report/render/document.hpp"

namespace headroom::report {

/// One page that needs no other file, and may load none.
std::string to_html(const Document& document);

}  // namespace headroom::report
