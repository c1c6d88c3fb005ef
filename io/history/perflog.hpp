#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/history/dated_value.hpp"

namespace headroom {

bool is_perflog(std::string_view text);

/// A performance log of ReFrame: one series for each test case and performance variable. Its lines have a
/// header and all variables (ReFrame 4), or one variable each, with a header or as NAME=VALUE (ReFrame 3).
std::vector<DatedValue> parse_perflog(const std::string& file, std::string_view text);

}  // namespace headroom
