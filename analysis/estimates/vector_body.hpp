#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "analysis/code/instruction.hpp"
#include "analysis/estimates/data_streams.hpp"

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

using Callees = std::map<const Instruction*, Callee>;

/// All the ways through a loop as one, without branches: both sides are computed, and masks choose between
/// the results. `covering` are the bodies of PathProfile::covering.
Body if_converted(const PathProfile& paths, const std::vector<Body>& covering, const Callees& callees);

struct VectorBody {
  LoopBody code;  ///< without dependences between iterations, and without its calls
  /// Data of 8 or 16 bits is costed as 32; so many times more of it fits in a vector.
  unsigned narrowing = 1;
  /// The accesses of `code` and how many more there are in effect, because some cross a cache line.
  double loads = 0;
  double stores = 0;
  bool has_gathers = false;
  bool has_strides = false;  ///< accesses that go lane by lane or need shuffling
  bool has_masks = false;
};

/// Nothing if no two iterations fit in a vector of the target.
std::optional<VectorBody> vector_body(Body body, const LoopData& data, const CycleModel& target);

}  // namespace headroom::estimates
