#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/model/table.hpp"

namespace headroom::jobs {

/// Keeps empty parts.
Texts split(std::string_view text, char separator);
std::string joined(const Texts& parts, std::string_view separator);
std::string trimmed(std::string_view text);
std::string replaced(std::string text, std::string_view part, std::string_view replacement);
void append(Texts& words, const Texts& more);
bool contains(std::string_view text, std::string_view part);

/// The whole number with which `text` starts.
std::optional<std::int64_t> leading_number(std::string_view text);

/// The trimmed text of a small file, also of one in /proc or /sys; empty if it cannot be read.
std::string text_of(const std::filesystem::path& path);

/// One word for a POSIX shell, which stays text whatever it holds.
std::string shell_word(std::string_view text);
std::string shell_words(const Texts& words);

}  // namespace headroom::jobs
