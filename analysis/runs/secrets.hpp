#pragma once

#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

// The one rule for the passwords and tokens in a command; docs/recording.md describes it. Histories compare
// masked commands, so masking twice changes nothing, and a command is masked alike as words and as a line,
// unless a secret holds blanks.

namespace headroom {

/// Stands for every secret, whatever its length.
inline constexpr std::string_view secret_mask = "***";

Texts masked_words(const Texts& command);
/// For a command whose words are known only by their blanks and quotes.
std::string masked_line(std::string_view command);
/// The value of a variable of the environment.
std::string masked_value(const std::string& name, const std::string& value);
/// Masks the commands in a store's `summary` and a night's `timings`. Other tables hold none.
Table masked_table(Table table);

}  // namespace headroom
