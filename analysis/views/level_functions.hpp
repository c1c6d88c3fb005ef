#pragma once

#include <span>

#include "analysis/views/function_table.hpp"
#include "analysis/views/view_result.hpp"

namespace headroom::views {

/// Merges the rows of an object's children: a task's threads, a node's CPUs, ...
struct LevelFunction {
  std::string_view name;
  ValueKind kind;
  /// There is at least one child. A step costs the logarithm of their number.
  Steps (*merge)(std::span<const Steps* const> children, const Parameters&);
  std::array<double, 2> defaults{1};
};

const LevelFunction& level_function(std::string_view name);

}  // namespace headroom::views
