#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace headroom::maqao {

using Settings = std::map<std::string, std::string>;

/// The named strings, numbers and booleans of a file of Lua assignments, by their path: `a = {b = 1}` and
/// `a["b"] = 1` both give "a.b". Nothing is run: all but literals is an InputError. It also reads ONE View's
/// config.json, which has commas where JSON forbids them.
Settings read_literals(const std::filesystem::path& file);

}  // namespace headroom::maqao
