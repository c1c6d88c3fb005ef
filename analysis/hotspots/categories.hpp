#pragma once

#include <string>
#include <vector>

#include "analysis/model/category.hpp"

namespace headroom {

/// Sorts the functions of one module into categories.
class ModuleCategories {
 public:
  ModuleCategories(const std::vector<CategoryRule>& rules, const std::string& module, bool is_program);

  /// The first rule that matches; there always is one.
  const CategoryRule& rule_for(const std::string& symbol) const;

 private:
  std::vector<const CategoryRule*> candidates_;
  CategoryRule unclaimed_;
};

/// Whether a compiler made this function from the body of an OpenMP parallel region.
bool is_outlined_region(std::string_view symbol);

}  // namespace headroom
