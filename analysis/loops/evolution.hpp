#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "analysis/loops/paths.hpp"

namespace headroom {

/// How a value changes from one iteration to the next, from the most regular to the least.
enum class Change {
  none,
  constant_step,
  unknown_step,  ///< by the same amount each time, which is known only at run time
  computed,      ///< from regular values, but not linearly
  irregular,     ///< it depends on the data, or on itself
};

struct Evolution {
  Change change = Change::none;
  std::int64_t step = 0;  ///< if constant

  bool is_regular() const { return change <= Change::unknown_step; }
};

/// What one instruction of a path works on, if every iteration takes that path.
struct StepEvolution {
  Evolution inputs;  ///< the least regular of the values that it reads, from registers or memory
  Evolution address;
  /// Two accesses with the same base always lie the difference of their offsets apart.
  std::size_t base = 0;
  std::int64_t offset = 0;
};

/// The value of a register that the loop does not change, if it is known.
using KnownConstant = std::function<std::optional<std::uint64_t>(Register)>;

/// Runs the path on symbols, so that it follows induction variables through copies, arithmetic and stack
/// slots. Different address expressions are taken not to overlap. One result for each step.
std::vector<StepEvolution> trace_evolution(const Path& path, const KnownConstant& known_constant);

}  // namespace headroom
