#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace headroom::probe {

/// The libraries that a binary names for the loader; none for a static program, or any other file.
std::vector<std::string> needed_libraries(const std::filesystem::path& binary);

}  // namespace headroom::probe
