#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

// Text measured in the columns of a terminal, in which a Chinese letter takes two and an accent none.

namespace headroom {

/// Fixed, so that a log has the same text as a terminal.
inline constexpr std::size_t screen_columns = 120;

/// Valid UTF-8 on one line, with blanks for all that would move the cursor or turn the direction of writing.
/// The functions below take such text, unless they say otherwise.
std::string screen_text(std::string_view text);

std::size_t width_of(std::string_view text);

/// At least one line. It breaks at blanks, and in a long word after punctuation or else anywhere. Text beyond
/// `most_lines` is replaced by `cut_mark`.
Texts wrapped(std::string_view text, std::size_t width, std::size_t most_lines = SIZE_MAX);
inline constexpr std::string_view cut_mark = "...";

/// With `cut_mark` in place of the start of a text that is too wide.
std::string end_of(std::string_view text, std::size_t width);

/// `lead` and then any `text`, whose further lines are indented as far. It ends in a newline.
std::string hanging_text(std::string_view lead, std::string_view text, std::size_t most_lines = SIZE_MAX);

/// Any lines, of which those that are too long for the screen go on below, indented.
std::string fitted_lines(std::string_view text);

}  // namespace headroom
