#pragma once

#include "analysis/views/function_table.hpp"
#include "analysis/views/view_result.hpp"

namespace headroom::views {

struct DerivedOperand {
  const Steps& steps;
  double factor;
};

/// Combines the rows of two windows.
struct DerivedFunction {
  /// What Paraver does when the first window is the coarser one.
  enum Order { keeps_order, swaps_harmlessly, swaps };

  std::string_view name;
  ValueKind kind;
  Order order;
  Steps (*combine)(DerivedOperand first, DerivedOperand second);
};

const DerivedFunction& derived_function(std::string_view name);

/// Step i keeps its times and takes the value of step i + `shift`; 0 before the first.
Steps shifted(const Steps& steps, int shift);

}  // namespace headroom::views
