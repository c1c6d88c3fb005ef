#pragma once

#include <llvm/MCA/InstrBuilder.h>
#include <llvm/Support/Regex.h>

#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/code/cpu.hpp"
#include "io/binary/core_simulation.hpp"
#include "io/binary/llvm_target.hpp"
#include "io/binary/model_faults.hpp"

// Only for source files of this folder.

namespace headroom {

/// LLVM's description of the instructions on one processor, without its known faults. The arguments must
/// outlive it, and it must outlive the instructions that it gives.
class CorrectedModel {
 public:
  CorrectedModel(const LlvmTarget& target, const llvm::MCSubtargetInfo& processor, const Cpu& cpu);

  /// Null if the model lacks the instruction, or has only a placeholder for its cost.
  std::unique_ptr<llvm::mca::Instruction> lower(const Instruction& instruction);
  LateInputs late_inputs_of(unsigned opcode) { return correction_of(opcode).late_inputs; }
  /// The cycles for which one iteration holds the busiest of the units that the simulation lacks.
  double serial_cycles(std::span<const Instruction> body);

 private:
  struct Correction {
    ModelFault truth{};  ///< of all the faults that concern the opcode
    LateInputs late_inputs;
  };

  const Correction& correction_of(unsigned opcode);
  LateInputs inputs_after_load(unsigned opcode) const;
  /// Nothing if it depends on the operands.
  std::optional<int> latency_of(unsigned opcode) const;
  const llvm::mca::InstrDesc& plain_description(unsigned opcode);
  std::unique_ptr<llvm::mca::InstrDesc> describe(const llvm::mca::Instruction& original,
                                                 const Instruction& instruction, bool is_free);

  const LlvmTarget& target_;
  const llvm::MCSubtargetInfo& processor_;
  const Cpu& cpu_;
  llvm::mca::InstrumentManager instruments_;
  llvm::mca::InstrBuilder builder_;
  std::vector<std::pair<llvm::Regex, const ModelFault*>> faults_;
  std::unordered_map<unsigned, Correction> corrections_;  ///< by opcode
  /// By LLVM's description, the number of registers written, and whether the instruction is free.
  std::map<std::tuple<const llvm::mca::InstrDesc*, std::size_t, bool>, std::unique_ptr<llvm::mca::InstrDesc>>
      descriptions_;
};

}  // namespace headroom
