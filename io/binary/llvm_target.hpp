#pragma once

#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>

#include <memory>
#include <string>
#include <vector>

#include "analysis/code/instruction.hpp"

// Only for source files of this folder.

namespace llvm {
class Target;
}

namespace headroom {

/// LLVM's tables for one architecture, and the translation between its registers and ours.
class LlvmTarget {
 public:
  /// Null unless the architecture is "x86_64" or "aarch64".
  static const LlvmTarget* of(std::string_view architecture);
  explicit LlvmTarget(bool is_x86);

  /// Null if LLVM does not know that processor.
  std::unique_ptr<llvm::MCSubtargetInfo> processor(const std::string& name) const;
  /// 0 if there is no instruction of that name.
  unsigned opcode_named(const std::string& name) const;

  /// Several for a tuple of registers; none for the program counter, the zero register and status registers.
  const RegisterList& registers_in(unsigned llvm_register) const { return registers_in_[llvm_register]; }
  /// Equal for registers that a processor treats alike, such as eax and ebx, but not for eax and rax.
  unsigned shape_of(unsigned llvm_register) const { return shapes_[llvm_register]; }
  /// A vector register is the one of its forms that holds `bits`.
  unsigned llvm_register(Register name, unsigned bits) const;
  /// The name of the operand's register class; empty if it has none.
  llvm::StringRef class_of(const llvm::MCOperandInfo& operand) const;

  const bool is_x86;
  const std::string triple;
  const llvm::Target& target;
  const std::unique_ptr<const llvm::MCRegisterInfo> register_info;
  const std::unique_ptr<const llvm::MCInstrInfo> instruction_info;
  const std::unique_ptr<const llvm::MCInstrAnalysis> analysis;
  /// With every extension, so that all code decodes.
  const std::unique_ptr<const llvm::MCSubtargetInfo> any_processor;

 private:
  void map_registers();
  void map_shapes();

  std::vector<RegisterList> registers_in_;
  std::vector<unsigned> shapes_;
  /// By Register: its forms for 128, 256 and 512 bits.
  std::array<std::array<unsigned, 3>, registers::count> llvm_registers_{};
  unsigned first_real_opcode_ = 0;
};

/// Large immediates, which never matter to a pipeline model, all become one value.
MachineForm machine_form_of(const llvm::MCInst& instruction);
llvm::MCInst llvm_instruction_of(const MachineForm& form);

}  // namespace headroom
