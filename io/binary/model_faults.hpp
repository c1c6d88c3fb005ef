#pragma once

#include <cstdint>
#include <span>

// Only for source files of this folder.

namespace headroom {

/// A part of a core that takes one instruction at a time.
enum class SerialUnit : std::uint8_t { none, divider, integer_divider, microcode, wide_store, count };

/// What is true of some instructions, where LLVM's model of a processor says otherwise. A member that keeps
/// its default changes nothing.
struct ModelFault {
  const char* cpus;      ///< separated by blanks; each stands for all that share its model
  const char* opcodes;   ///< a regular expression for the whole of LLVM's name
  unsigned latency = 0;  ///< without that of a load
  unsigned micro_operations = 0;
  const char* ports_of = nullptr;  ///< the opcode whose ports it really uses
  SerialUnit unit = SerialUnit::none;
  /// It holds that unit for the greater of `least_cycles` and `cycles_per_element` x its elements.
  double least_cycles = 0;
  double cycles_per_element = 0;
  /// Of a multiply-add: which of its inputs is the sum, which another multiply-add can deliver early.
  int accumulator_input = -1;
  bool is_cost_unknown = false;
  bool spares_other_cpus = false;  ///< that share the model
};

std::span<const ModelFault> model_faults();

}  // namespace headroom
