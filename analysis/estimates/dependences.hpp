#pragma once

#include <functional>
#include <vector>

#include "analysis/estimates/body.hpp"

namespace headroom::estimates {

/// A load that reads what a store wrote some iterations before.
struct MemoryDependence {
  const Instruction* store = nullptr;
  const Instruction* load = nullptr;
  unsigned distance = 1;
  bool is_forwarded = true;  ///< from the store to the load; else the compiler passes it on in a register
};

/// The cycles from an instruction's inputs to its result, without the loading of an operand.
using Latency = std::function<double(const Instruction&)>;

/// What the iterations of a loop hand on to each other, apart from counters.
struct Dependences {
  double chain_cycles = 0;  ///< the least that an iteration takes because of them
  /// The same for a vector of iterations, once each reduction is reassociated to a single operation.
  double reduction_cycles = 0;
  bool has_real_reduction = false;  ///< of floating-point numbers, which a compiler reorders only if told to
  bool has_reduction = false;
  bool has_recurrence = false;   ///< a chain that is no reduction
  bool chases_pointers = false;  ///< through the address of a load
};

/// Follows values through registers, through memory at fixed addresses, and along `through_memory`.
Dependences find_dependences(const Body& body, const std::vector<MemoryDependence>& through_memory,
                             const Latency& latency);

}  // namespace headroom::estimates
