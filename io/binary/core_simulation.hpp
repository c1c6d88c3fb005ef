#pragma once

#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MCA/Instruction.h>

#include <memory>

// Only for source files of this folder.

namespace headroom {

/// Inputs that an instruction needs only some cycles after it issues, whatever the model says.
struct LateInputs {
  unsigned inputs = 0;  ///< bit i: its input i
  int cycles = 0;
  bool is_accumulator = false;  ///< then only a value from another such instruction may be late
};

/// Cycles per iteration of an endless loop over `body`, in which no load waits for a store.
///
/// The rules are those of llvm-mca, whose tables, register renaming and choice of ports it uses. But where
/// that visits every waiting instruction in every cycle, this wakes an instruction when its last input
/// issues. `late_inputs` is parallel to `body`.
double simulate_out_of_order(const llvm::MCSubtargetInfo& processor, const llvm::MCRegisterInfo& registers,
                             llvm::ArrayRef<std::unique_ptr<llvm::mca::Instruction>> body,
                             llvm::ArrayRef<LateInputs> late_inputs);

}  // namespace headroom
