#pragma once

#include <filesystem>
#include <string_view>

namespace headroom {

/// What the user can name as an output.
enum class OutputKind { store, report, trends, check_summary, junit, folded_stacks, chrome_trace, view };

/// For a message: "a store from 'headroom analyze'".
std::string_view description_of(OutputKind kind);

/// Whether the content of a plain file is that of an output of this kind, from this release or an earlier
/// one.
bool is_output_of_kind(const std::filesystem::path& file, OutputKind kind);

}  // namespace headroom
