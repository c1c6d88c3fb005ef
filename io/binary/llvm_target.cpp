#include "io/binary/llvm_target.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <ranges>
#include <stdexcept>

namespace headroom {
namespace {

const llvm::Target& start_target(bool is_x86, const std::string& triple) {
  if (is_x86) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86Disassembler();
  } else {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64Disassembler();
  }
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target) throw std::logic_error(error);
  return *target;
}

/// LLVM's name for the form of a register that holds 128 << `width` bits.
std::string llvm_register_name(bool is_x86, Register name, std::size_t width) {
  static constexpr std::array x86_first{"RAX", "RCX", "RDX", "RBX", "RSP", "RBP", "RSI", "RDI"};
  static constexpr std::array x86_vectors{"XMM", "YMM", "ZMM"};
  static constexpr std::array arm_last{"FP", "LR", "SP"};
  const auto number_from = [&](Register first) { return std::to_string(name - first); };
  if (name >= registers::first_scratch)
    return (is_x86 ? "MM" : "ZAQ") + number_from(registers::first_scratch);
  if (name == registers::flags) return is_x86 ? "EFLAGS" : "NZCV";
  if (name >= registers::first_mask) return (is_x86 ? "K" : "P") + number_from(registers::first_mask);
  if (name >= registers::first_vector)
    return (is_x86 ? x86_vectors.at(width) : width == 0 ? "Q" : "Z") + number_from(registers::first_vector);
  const std::size_t number = name - registers::first_general;
  if (is_x86) return number < x86_first.size() ? x86_first.at(number) : "R" + std::to_string(number);
  return number >= 29 ? arm_last.at(number - 29) : "X" + std::to_string(number);
}

}  // namespace

const LlvmTarget* LlvmTarget::of(std::string_view architecture) {
  if (architecture == "x86_64") {
    static const LlvmTarget x86(true);
    return &x86;
  }
  if (architecture != "aarch64") return nullptr;
  static const LlvmTarget arm(false);
  return &arm;
}

LlvmTarget::LlvmTarget(bool is_x86)
    : is_x86(is_x86),
      triple(is_x86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu"),
      target(start_target(is_x86, triple)),
      register_info(target.createMCRegInfo(triple)),
      instruction_info(target.createMCInstrInfo()),
      analysis(target.createMCInstrAnalysis(instruction_info.get())),
      any_processor(target.createMCSubtargetInfo(triple, "", is_x86 ? "" : "+all")) {
  map_registers();
  map_shapes();
  first_real_opcode_ = instruction_info->getNumOpcodes();
  while (!instruction_info->get(first_real_opcode_ - 1).isPseudo()) --first_real_opcode_;
}

void LlvmTarget::map_registers() {
  llvm::StringMap<unsigned> by_name;
  for (unsigned number = 1; number < register_info->getNumRegs(); ++number)
    by_name[register_info->getName(number)] = number;
  std::vector<Register> whole_of(register_info->getNumRegs());
  for (Register name = registers::first_general; name < registers::memory; ++name) {
    for (std::size_t width = 0; width < 3; ++width)
      llvm_registers_[name][width] = by_name.lookup(llvm_register_name(is_x86, name, width));
    if (const unsigned widest = llvm_registers_[name].back())
      for (const unsigned part : register_info->subregs_inclusive(widest)) whole_of[part] = name;
  }
  registers_in_.resize(whole_of.size());
  for (unsigned number = 1; number < whole_of.size(); ++number)
    for (const unsigned part : register_info->subregs_inclusive(number))
      registers_in_[number].add(whole_of[part]);
}

/// The same part of two registers in one bank of 16 has the shape of the first. The stack pointer, which the
/// models do not rename, and any register that is not ours, have their own.
void LlvmTarget::map_shapes() {
  const Register stack_pointer = registers::first_general + (is_x86 ? 4 : 31);
  std::map<std::pair<int, unsigned>, unsigned> first_of_shape;
  for (unsigned number = 0; number < registers_in_.size(); ++number) {
    const Register name = registers_in_[number][0];
    const bool is_ordinary =
        registers_in_[number].size() == 1 && name < registers::flags && name != stack_pointer;
    const unsigned part =
        is_ordinary ? register_info->getSubRegIndex(llvm_registers_[name].back(), number) : 0;
    shapes_.push_back(is_ordinary ? first_of_shape.try_emplace({(name - 1) / 16, part}, number).first->second
                                  : number);
  }
}

std::unique_ptr<llvm::MCSubtargetInfo> LlvmTarget::processor(const std::string& name) const {
  if (!any_processor->isCPUStringValid(name)) return nullptr;
  return std::unique_ptr<llvm::MCSubtargetInfo>(target.createMCSubtargetInfo(triple, name, ""));
}

unsigned LlvmTarget::opcode_named(const std::string& name) const {
  const auto name_of = [&](unsigned opcode) { return instruction_info->getName(opcode); };
  // LLVM numbers its pseudo instructions first, and then the real ones in the order of their names.
  const auto real = std::views::iota(first_real_opcode_, instruction_info->getNumOpcodes());
  const auto found = std::ranges::lower_bound(real, llvm::StringRef(name), std::less(), name_of);
  return found != real.end() && name_of(*found) == name ? *found : 0;
}

unsigned LlvmTarget::llvm_register(Register name, unsigned bits) const {
  return llvm_registers_[name][std::min(bits / 256, 2U)];
}

llvm::StringRef LlvmTarget::class_of(const llvm::MCOperandInfo& operand) const {
  if (operand.RegClass < 0 || operand.isLookupPtrRegClass()) return {};
  return register_info->getRegClassName(&register_info->getRegClass(static_cast<unsigned>(operand.RegClass)));
}

MachineForm machine_form_of(const llvm::MCInst& instruction) {
  MachineForm form{.opcode = static_cast<std::uint16_t>(instruction.getOpcode())};
  for (const llvm::MCOperand& operand : instruction) {
    if (form.operand_count == form.operands.size()) break;
    const std::int64_t value = operand.isReg()   ? operand.getReg()
                               : operand.isImm() ? std::clamp<std::int64_t>(operand.getImm(), -1, 256)
                                                 : 0;
    if (operand.isReg()) form.register_mask |= static_cast<std::uint16_t>(1U << form.operand_count);
    form.operands[form.operand_count++] = static_cast<std::int16_t>(value);
  }
  return form;
}

llvm::MCInst llvm_instruction_of(const MachineForm& form) {
  llvm::MCInst instruction;
  instruction.setOpcode(form.opcode);
  for (unsigned index = 0; index < form.operand_count; ++index) {
    const std::int16_t value = form.operands[index];
    instruction.addOperand((form.register_mask >> index & 1) != 0
                               ? llvm::MCOperand::createReg(static_cast<unsigned>(value))
                               : llvm::MCOperand::createImm(value));
  }
  return instruction;
}

}  // namespace headroom
