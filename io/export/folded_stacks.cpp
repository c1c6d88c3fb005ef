#include "io/export/folded_stacks.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "io/text/table_text.hpp"

namespace headroom {

std::string folded_stacks(const std::vector<Row>& top_down) {
  std::string folded;
  Texts path;
  for (const Row& node : top_down) {
    path.resize(static_cast<std::size_t>(node.integer("depth")));
    std::string& name = path.emplace_back(printable(node.text("function")));
    std::ranges::replace(name, ';', ':');
    if (name.starts_with("0x") || name == "[unknown]")
      name = fmt::format("{} in {}", name, printable(node.text("module")));
    const double weight =
        is_absent(node.real("self_s")) ? 1e4 * node.real("self_pct") : 1e6 * node.real("self_s");
    if (weight >= 0.5) folded += fmt::format("{} {:.0f}\n", fmt::join(path, ";"), weight);
  }
  return folded;
}

}  // namespace headroom
