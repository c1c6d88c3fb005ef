#pragma once

#include <string>

#include "io/report/picture.hpp"

namespace headroom::report {

/// Images with labelled axes, and their legend. A small heat map is a table of coloured numbers.
std::string pictures_html(const Pictures& block);

}  // namespace headroom::report
