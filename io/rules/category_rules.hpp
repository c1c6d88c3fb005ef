#pragma once

#include <filesystem>
#include <vector>

#include "analysis/model/category.hpp"

namespace headroom {

/// The rules of `user_file`, if it is not empty, and then those of configs/categories.toml.
std::vector<CategoryRule> read_category_rules(const std::filesystem::path& user_file);

}  // namespace headroom
