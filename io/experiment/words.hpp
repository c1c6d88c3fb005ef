#pragma once

#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

namespace headroom::experiment {

/// Splits at blanks, with a shell's quotes and backslash but none of its expansions. Throws an InputError for
/// an open quote, and for redirections and pipes, which would otherwise reach the program as arguments.
Texts split_words(std::string_view line);

}  // namespace headroom::experiment
