#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace headroom {

/// "0-3,8" gives {0, 3} and {8, 8}; anything else gives nothing.
std::vector<std::pair<std::int64_t, std::int64_t>> number_ranges(const std::string& list);

/// The CPUs of such a list, one by one.
std::vector<int> cpus_of_list(const std::string& list);

}  // namespace headroom
