#pragma once

#include <filesystem>

#include "analysis/model/cpu_use.hpp"

namespace headroom {

/// The rules of `user_file`, if it is not empty, and then those of configs/categories.toml and spin.toml.
ClassRules read_class_rules(const std::filesystem::path& user_file);

}  // namespace headroom
