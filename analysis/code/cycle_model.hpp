#pragma once

#include <optional>
#include <span>

#include "analysis/code/cpu.hpp"
#include "analysis/code/instruction.hpp"

namespace headroom {

/// An instruction that a rewrite needs. Any register may stand for a vector: it only carries the dependence.
struct InstructionRequest {
  Domain domain = Domain::floating_point;
  Operation operation = Operation::move;
  unsigned element_bits = 64;
  unsigned bits = 64;
  Register destination = registers::none;
  RegisterList sources;
  std::optional<MemoryAccess> memory;  ///< a load or a store, not both
};

/// One processor's instruction set and pipeline.
class CycleModel {
 public:
  virtual ~CycleModel() = default;

  virtual const Cpu& cpu() const = 0;
  /// The processor's instruction for the request, if it has one.
  virtual std::optional<Instruction> select(const InstructionRequest& request) const = 0;
  /// Cycles for one iteration of an endless loop over `body`, with all data in L1 and every branch predicted.
  /// A call costs as much as a jump. Absent if the processor cannot run one of the instructions.
  virtual double cycles(std::span<const Instruction> body) = 0;
};

}  // namespace headroom
