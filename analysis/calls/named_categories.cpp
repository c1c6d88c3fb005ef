#include "analysis/calls/named_categories.hpp"

#include <map>
#include <set>
#include <string>

#include "analysis/calls/categories.hpp"

namespace headroom {

void class_named_functions(const std::vector<CategoryRule>& rules, std::vector<FunctionPlace>& functions) {
  const auto symbol_of = [](const FunctionPlace& place) -> const std::string& {
    return place.symbol.empty() ? place.name : place.symbol;
  };
  std::map<std::string, std::set<std::string>> symbols;
  for (const FunctionPlace& place : functions) symbols[place.module].insert(symbol_of(place));
  std::map<std::string, ModuleCategories> modules;
  for (const auto& [module, known] : symbols) {
    const bool is_library = passes_patterns({"*.so", "*.so.*", "*.[dD][lL][lL]", "*.dylib"}, module);
    modules.try_emplace(module, rules, module, !is_library,
                        [&known = known](const std::string& symbol) { return known.contains(symbol); });
  }
  for (FunctionPlace& place : functions) {
    place.category = place.module == "vmlinux" ? Category::system
                                               : modules.at(place.module).rule_for(symbol_of(place)).category;
  }
}

}  // namespace headroom
