#pragma once

#include <string>

#include "io/report/render/document.hpp"

namespace headroom::report {

std::string line_html(const Line& line);
std::string blocks_html(const std::vector<Block>& blocks);

}  // namespace headroom::report
