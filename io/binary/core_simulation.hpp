#pragma once

#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MCA/Instruction.h>

#include <memory>

// Only for source files of this folder.

namespace headroom {

/// Cycles per iteration of an endless loop over `body`, in which no load waits for a store.
///
/// The rules are those of llvm-mca, whose tables, register renaming and choice of ports it uses. But where
/// that visits every waiting instruction in every cycle, this wakes an instruction when its last input
/// issues.
double simulate_out_of_order(const llvm::MCSubtargetInfo& processor, const llvm::MCRegisterInfo& registers,
                             llvm::ArrayRef<std::unique_ptr<llvm::mca::Instruction>> body);

}  // namespace headroom
