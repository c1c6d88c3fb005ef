#pragma once

#include <string_view>

#include "analysis/code/instruction.hpp"

namespace headroom::estimates {

/// What becomes of a call when its loop is vectorised with -ffast-math.
struct Callee {
  /// Of the instruction that replaces the call; `other` if none does.
  Operation inlined_as = Operation::other;
  unsigned element_bits = 64;
  double scalar_cycles = 0;  ///< a call; 0 for a function that we do not know
  double vector_cycles = 0;  ///< a call of its counterpart in a vector math library

  bool is_known() const { return scalar_cycles > 0; }
};

Callee callee_named(std::string_view symbol);

}  // namespace headroom::estimates
