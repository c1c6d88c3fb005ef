#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "analysis/views/view.hpp"

namespace headroom::paraver {

std::string read_cfg_text(const std::filesystem::path& path);

/// Reads the syntax of a .cfg; the result has at least one window. The names of functions, and the references
/// between windows, are checked when a view is planned. `source` names the file in messages.
ViewConfig parse_cfg(std::string_view text, const std::string& source);

}  // namespace headroom::paraver
