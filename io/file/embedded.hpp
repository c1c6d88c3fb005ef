#pragma once

#include <map>
#include <string_view>

namespace headroom {

/// The text of the defaults and report assets that are compiled in, by path in the source tree, such as
/// "configs/categories.toml".
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace headroom
