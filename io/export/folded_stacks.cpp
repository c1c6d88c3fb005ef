#include "io/export/folded_stacks.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/text/table_text.hpp"

namespace headroom {

std::string folded_stacks(const std::vector<TopDownRow>& top_down) {
  // Readers add up equal stacks, so siblings of one name need their modules.
  std::map<std::pair<std::int64_t, std::string_view>, std::set<std::string_view>> modules_of_siblings;
  const auto modules_of = [&](const TopDownRow& node) -> auto& {
    return modules_of_siblings[{node.parent, node.function}];
  };
  for (const TopDownRow& node : top_down) modules_of(node).insert(node.module);

  std::string folded;
  Texts path;
  for (const TopDownRow& node : top_down) {
    path.resize(static_cast<std::size_t>(node.depth));
    std::string& name = path.emplace_back(printable(node.function));
    std::ranges::replace(name, ';', ':');
    if (name.starts_with("0x") || name == "[unknown]" || modules_of(node).size() > 1)
      name = fmt::format("{} in {}", name, printable(node.module));
    const double weight = is_absent(node.self_s) ? 1e4 * node.self_pct : 1e6 * node.self_s;
    if (weight >= 0.5) folded += fmt::format("{} {:.0f}\n", fmt::join(path, ";"), weight);
  }
  return folded;
}

}  // namespace headroom
