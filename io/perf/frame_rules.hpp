#pragma once

#include <elfutils/libdw.h>

#include <utility>
#include <vector>

#include "io/perf/frame_state.hpp"

// The DWARF rules that lead from a frame at one address to its caller's.

namespace headroom::perf {

using Expression = std::vector<Dwarf_Op>;

/// Nearly every rule adds a constant to a register, or to the canonical frame address.
struct Sum {
  std::size_t number = 0;  ///< of the register that is read for the CFA, or else restored
  std::uint64_t offset = 0;
};

struct FrameRules {
  Expression cfa;  ///< empty if the address has no rules
  std::vector<std::pair<std::size_t, Expression>> saved_registers;
  Expression return_address;  ///< empty in the outermost frame
};

/// The same rules, where all of them are sums.
struct PlainRules {
  Sum cfa;
  std::uint64_t return_address_offset = 0;
  std::vector<Sum> saved_registers;
};

FrameRules rules_of(Dwarf_Frame* frame);
/// Nothing unless all the rules are sums. `frame` gives the architecture.
std::optional<PlainRules> plain_form(const FrameRules& rules, const FrameState& frame);

/// Turns `frame` into its caller's.
Unwound step_by(const PlainRules& rules, FrameState& frame);
Unwound step_by(const FrameRules& rules, FrameState& frame);

}  // namespace headroom::perf
