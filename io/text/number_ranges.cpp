#include "io/text/number_ranges.hpp"

#include <algorithm>
#include <sstream>

namespace headroom {

std::vector<std::pair<std::int64_t, std::int64_t>> number_ranges(const std::string& list) {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  std::istringstream text(list);
  for (char mark = ','; mark == ',';) {
    auto& [first, last] = ranges.emplace_back();
    if (!(text >> first)) return {};
    last = first;
    if (!(text >> mark)) mark = 0;
    if (mark == '-' && !(text >> last)) return {};
    if (mark == '-' && !(text >> mark)) mark = 0;
    if (first < 0 || last < first || (mark != 0 && mark != ',')) return {};
  }
  return ranges;
}

std::vector<int> cpus_of_list(const std::string& list) {
  constexpr std::int64_t most_cpus = 1 << 16;
  std::vector<int> cpus;
  for (const auto& [first, last] : number_ranges(list)) {
    for (std::int64_t cpu = first; cpu <= last && std::max(cpu, std::ssize(cpus)) < most_cpus; ++cpu)
      cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

}  // namespace headroom
