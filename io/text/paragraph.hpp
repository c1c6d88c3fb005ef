#pragma once

#include <string>
#include <string_view>

namespace headroom {

/// `lead` and `text` in lines that fit the screen, of which the further ones follow `indent`. A
/// sentence that does not fit the rest of a line starts the next one.
std::string paragraph_lines(std::string_view lead, std::string_view text, std::string_view indent);

}  // namespace headroom
