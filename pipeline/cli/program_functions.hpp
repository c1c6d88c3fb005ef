#pragma once

#include <filesystem>

#include "analysis/base/table.hpp"

namespace headroom {

/// The functions in the symbol table of the program of a store's first run, whether or not they were sampled.
/// None if neither its recording nor the program is at hand.
Texts program_functions(const Tables& store, const std::filesystem::path& store_path);

}  // namespace headroom
