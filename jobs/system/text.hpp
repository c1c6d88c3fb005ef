#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

namespace headroom::jobs {

void append(Texts& words, const Texts& more);

/// The trimmed text of a small file, also of one in /proc or /sys; empty if it cannot be read.
std::string text_of(const std::filesystem::path& path);

/// One word for a POSIX shell, which stays text whatever it holds.
std::string shell_word(std::string_view text);
std::string shell_words(const Texts& words);

}  // namespace headroom::jobs
