#pragma once

#include "analysis/views/function_table.hpp"
#include "analysis/views/view_result.hpp"

namespace headroom::views {

/// Changes the steps of one object.
struct ComposeFunction {
  std::string_view name;
  ValueKind kind;
  /// Null for the function that changes nothing. `scale` converts to the window's unit.
  void (*apply)(Steps&, const Parameters&, TimeScale scale);
  std::array<double, 2> defaults{1, 0};
};

const ComposeFunction& compose_function(std::string_view name);

}  // namespace headroom::views
