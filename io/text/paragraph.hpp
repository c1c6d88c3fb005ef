#pragma once

#include <string>
#include <string_view>

namespace headroom {

/// Printable lines of at most 120 columns, each after `indent` but the first, which follows `lead`. A
/// sentence that does not fit the rest of a line starts the next one.
std::string paragraph_lines(std::string_view lead, std::string_view text, std::string_view indent);

}  // namespace headroom
