#pragma once

#include "analysis/estimates/body.hpp"

// What a compiler does to scalar code when it may use the target's instructions and reorder arithmetic.

namespace headroom::estimates {

/// Drops the copies that two-operand instructions need, multiplies in place of dividing by a constant, and
/// fuses multiplications into additions.
Body with_fast_math(Body body, const CycleModel& target);

}  // namespace headroom::estimates
