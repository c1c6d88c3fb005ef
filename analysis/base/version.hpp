#pragma once

#include <string_view>

namespace headroom {

std::string_view program_version();

}  // namespace headroom
