#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

/// Text copied from a web page has no-break spaces.
std::string with_plain_blanks(std::string written);

/// The text of a file that a person or a spreadsheet wrote, with plain blanks and no byte-order mark.
std::string read_user_text(const std::filesystem::path& path, std::uint64_t most_bytes = 64 << 20);

/// Splits at LF, CRLF or CR.
std::vector<std::string_view> lines_of(std::string_view text);

/// The finite number that is all of `text`, or absent.
double parse_number(std::string_view text);

}  // namespace headroom
