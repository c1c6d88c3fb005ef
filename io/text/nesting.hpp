#pragma once

#include <string_view>

namespace headroom {

/// Refuses JSON or TOML with brackets nested more than 100 deep, or a key of more than 100 dotted parts.
/// Their libraries set no such limit, and would run out of stack or memory. `file` is for the message.
void check_nesting(std::string_view file, std::string_view text);

}  // namespace headroom
