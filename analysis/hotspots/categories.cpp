#include "analysis/hotspots/categories.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace headroom {

bool passes_patterns(const std::vector<std::string>& patterns, const std::string& name) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

ModuleCategories::ModuleCategories(const std::vector<CategoryRule>& rules, const std::string& module,
                                   bool is_program)
    : unclaimed_{.category = is_program ? Category::binary : Category::libraries,
                 .has_loops_analysed = true} {
  for (const CategoryRule& rule : rules) {
    if (passes_patterns(rule.modules, module)) candidates_.push_back(&rule);
  }
}

const CategoryRule& ModuleCategories::rule_for(const std::string& symbol) const {
  const auto found = std::ranges::find_if(
      candidates_, [&](const CategoryRule* rule) { return passes_patterns(rule->functions, symbol); });
  return found == candidates_.end() ? unclaimed_ : **found;
}

std::uint64_t rules_matching(const std::vector<UseRule>& rules, std::vector<std::string> UseRule::* list,
                             const std::string& name) {
  std::uint64_t bits = 0;
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const std::vector<std::string>& patterns = rules[index].*list;
    if (!patterns.empty() && passes_patterns(patterns, name)) bits |= std::uint64_t{1} << index;
  }
  return bits;
}

bool is_outlined_region(std::string_view symbol) {
  // GCC; Clang; Flang; Intel's classic compilers.
  constexpr std::array<std::string_view, 4> marks{"._omp_fn.", ".omp_outlined", "..omp_par", "__par_region"};
  return std::ranges::any_of(marks, [&](std::string_view mark) { return symbol.find(mark) != symbol.npos; });
}

}  // namespace headroom
