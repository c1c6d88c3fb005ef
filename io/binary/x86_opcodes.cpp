#include "io/binary/x86_opcodes.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

// LLVM names an x86 opcode by its mnemonic, a width and its operands' kinds: ADD64ri8, VMULPDYrm,
// VADDSDZrr_Int.

namespace headroom {
namespace {

unsigned x86_access_bytes(llvm::StringRef intel_text) {
  const std::size_t mark = intel_text.find(" ptr");
  if (mark == llvm::StringRef::npos) return 0;
  return llvm::StringSwitch<unsigned>(intel_text.take_front(mark).rsplit(' ').second)
      .Case("byte", 1)
      .Case("word", 2)
      .Case("dword", 4)
      .Case("qword", 8)
      .Case("tbyte", 10)
      .Case("xmmword", 16)
      .Case("ymmword", 32)
      .Case("zmmword", 64)
      .Default(0);
}

void classify_x86_integer(llvm::StringRef name, X86Opcode& opcode) {
  const llvm::StringRef mnemonic = name.take_while(llvm::isUpper);
  llvm::StringRef operand_kinds = name.drop_front(mnemonic.size());
  Instruction& traits = opcode.traits;
  if (operand_kinds.consumeInteger(10, traits.bits)) traits.bits = 0;
  traits.operation = operation_of(mnemonic, {{Operation::move, "MOV MOVSX MOVZX"},
                                             {Operation::add, "ADD SUB INC DEC NEG"},
                                             {Operation::multiply, "IMUL"},
                                             {Operation::divide, "DIV IDIV"},
                                             {Operation::compare, "CMP TEST"},
                                             {Operation::select, "CMOV"},
                                             {Operation::logic, "AND ANDN OR XOR NOT"},
                                             {Operation::shift, "SHL SHR SAR SHLX SHRX SARX ROL ROR RORX"}});
  const bool has_immediate = operand_kinds.contains('i');
  opcode.formula =
      llvm::StringSwitch<X86Formula>(mnemonic)
          .Case("MOV", X86Formula::copy)
          .Case("MOVZX", traits.memory ? X86Formula::copy : X86Formula::none)
          .Case("MOVSX", traits.memory || name.ends_with("32") ? X86Formula::extend : X86Formula::none)
          .Case("CDQE", X86Formula::extend)
          .Case("LEA", X86Formula::address)
          .Case("ADD", X86Formula::add)
          // Clang adds to an unrolled index by setting its low bits.
          .Case("OR", operand_kinds == "ri8" ? X86Formula::add : X86Formula::none)
          .Cases("SUB", "CMP", X86Formula::subtract)
          .Case("INC", X86Formula::step_up)
          .Case("DEC", X86Formula::step_down)
          .Case("NEG", X86Formula::negate)
          .Case("SHL", operand_kinds.ends_with("CL") ? X86Formula::none : X86Formula::shift)
          .Case("IMUL", operand_kinds.size() > 1 ? X86Formula::multiply : X86Formula::none)
          .Case("PUSH", X86Formula::push)
          .Case("POP", X86Formula::pop)
          .Default(X86Formula::none);
  if (traits.bits != 0 && traits.bits < 32 && mnemonic != "CMP") opcode.formula = X86Formula::none;
  if (mnemonic.starts_with("JMP")) opcode.formula = X86Formula::copy;
  opcode.has_implicit_accumulator = mnemonic == "CDQE" || (has_immediate && operand_kinds.starts_with("i"));
  // A narrower result is merged into the old value.
  if ((is_among(mnemonic, "XOR SUB") && traits.bits >= 32) || mnemonic.starts_with("KXOR"))
    opcode.on_equal_sources = Idiom::zero;
  if (mnemonic.starts_with("KXNOR")) opcode.on_equal_sources = Idiom::all_ones;
  if (traits.memory && traits.operation == Operation::move) traits.bits = 8 * traits.memory->bytes;
  traits.element_bits = traits.bits;
}

Operation x86_vector_operation(llvm::StringRef mnemonic) {
  return operation_of(mnemonic,
                      {{Operation::other, "MOVMSK* PMOVMSK* PCMPESTR* PCMPISTR*"},
                       {Operation::select, "BLENDV* PBLENDV* BLENDM* PBLENDM*"},
                       {Operation::shuffle,
                        "MOVHL* MOVLH* MOVDDUP MOVSHDUP MOVSLDUP UNPCK* PUNPCK* SHUF* PSHUF* PERM* BLEND* "
                        "PBLEND* INSERT* PINSR* EXTRACT* PEXTR* BROADCAST* PBROADCAST* PALIGNR ALIGN* "
                        "PACK* PMOV* PSLLDQ PSRLDQ"},
                       {Operation::move, "MOV* LDDQU"},
                       {Operation::add, "ADD* SUB* HADD* HSUB* PADD* PSUB* PABS*"},
                       {Operation::multiply, "MUL* PMUL* PMADD* RCP* RSQRT*"},
                       {Operation::multiply_add, "FMADD* FMSUB* FNMADD* FNMSUB*"},
                       {Operation::divide, "DIV*"},
                       {Operation::square_root, "SQRT*"},
                       {Operation::min_max, "MIN* MAX* PMIN* PMAX*"},
                       {Operation::compare, "CMP* COMI* UCOMI* PCMP*"},
                       {Operation::logic, "AND* OR* XOR* PAND* POR* PXOR* PTERNLOG*"},
                       {Operation::shift, "PSLL* PSRL* PSRA*"},
                       {Operation::convert, "CVT*"},
                       {Operation::round, "ROUND* RNDSCALE*"}});
}

void classify_x86_vector(llvm::StringRef name, unsigned register_bits, X86Opcode& opcode) {
  const bool is_avx = name.consume_front("V");
  llvm::StringRef mnemonic =
      name.take_while([](char letter) { return llvm::isUpper(letter) || llvm::isDigit(letter); });
  const bool is_avx512 =
      mnemonic.consume_back("Z") || mnemonic.consume_back("Z128") || mnemonic.consume_back("Z256");
  mnemonic.consume_back("Y");
  const bool is_integer = mnemonic.starts_with("P") && !mnemonic.ends_with("PD") && !mnemonic.ends_with("PS");
  const auto names = [&](auto... parts) { return !is_integer && (mnemonic.contains(parts) || ...); };
  Instruction& traits = opcode.traits;
  traits.operation = x86_vector_operation(mnemonic);
  traits.domain = is_integer ? Domain::vector_integer : Domain::floating_point;
  traits.element_bits = names("SD", "PD", "QI", "MOV64") || (is_integer && mnemonic.ends_with("Q")) ? 64 : 32;

  const bool moves_one_element = is_among(mnemonic,
                                          "MOV64 MOVQI2PQI MOVPQI* MOVDI2PDI MOVPDI2DI MOVZPQILo* MOVHPD "
                                          "MOVLPD PINSR* PEXTR* INSERTPS EXTRACTPS");
  const bool is_scalar =
      moves_one_element || (names("SD", "SS") && !is_among(mnemonic, "BROADCAST* COMPRESS* FPCLASSP*"));
  traits.is_packed = !is_scalar;
  traits.bits = is_scalar ? traits.element_bits : register_bits;
  if (is_among(mnemonic, "MOVHPS MOVLPS")) traits.bits = 64;
  if (is_scalar && traits.memory && traits.operation == Operation::shuffle)
    traits.operation = Operation::move;

  const bool needs_avx2 = traits.operation == Operation::multiply_add || mnemonic.contains("GATHER") ||
                          (is_integer && register_bits == 256 && !is_among(mnemonic, "PERM2F128 PTEST"));
  if (is_avx)
    traits.extension = is_avx512 ? Extension::avx512 : needs_avx2 ? Extension::avx2 : Extension::avx;
  opcode.addend = mnemonic.contains("213") ? 2 : mnemonic.contains("132") ? 1 : 0;
  opcode.merges_result =
      is_scalar && is_among(mnemonic, "MOVSD MOVSS SQRT* RSQRT* RCP* CVT* ROUND* RNDSCALE*");
  opcode.on_equal_sources = is_among(mnemonic, "XOR* PXOR* PSUB* PCMPGT*") ? Idiom::zero
                            : is_among(mnemonic, "ANDN* PANDN*")           ? Idiom::zero_on_zen
                            : mnemonic.starts_with("PCMPEQ")               ? Idiom::all_ones
                                                                           : Idiom::none;
  // Compilers park general registers in vector registers.
  if (is_among(name, "MOV64toPQI* MOVPQIto64* MOVDI2PDI* MOVPDI2DI*")) opcode.formula = X86Formula::copy;
}

}  // namespace

X86Opcode classify_x86_opcode(const LlvmTarget& target, const llvm::MCInst& decoded,
                              const Printer& print_intel_syntax) {
  const llvm::MCInstrDesc& description = target.instruction_info->get(decoded.getOpcode());
  const llvm::StringRef name = target.instruction_info->getName(decoded.getOpcode());
  X86Opcode opcode;
  unsigned vector_bits = 0;
  int address_operands = 0;
  for (const auto& [index, operand] : llvm::enumerate(description.operands())) {
    const llvm::StringRef kind = target.class_of(operand);
    if (operand.OperandType == llvm::MCOI::OPERAND_MEMORY) {
      if (++address_operands == 5) opcode.first_address_operand = static_cast<int>(index) - 4;
    } else if (is_among(kind, "VR128* VR256* VR512* FR*")) {
      vector_bits = std::max(vector_bits, kind.contains("512") ? 512U : kind.contains("256") ? 256U : 128U);
    }
  }
  if (is_among(name, "LEA16r LEA32r LEA64*")) {
    opcode.first_address_operand = 1;
  } else if (address_operands == 5 && !is_among(name, "NOOP* PREFETCH*")) {
    opcode.traits.memory = MemoryAccess{.bytes = x86_access_bytes(print_intel_syntax(decoded, 0)),
                                        .is_load = description.mayLoad() || !description.mayStore(),
                                        .is_store = description.mayStore() && !name.starts_with("PUSH")};
  }
  vector_bits != 0 ? classify_x86_vector(name, vector_bits, opcode) : classify_x86_integer(name, opcode);
  if (name.starts_with("K")) opcode.traits.extension = Extension::avx512;
  opcode.is_conditional_jump = name.starts_with("JCC");
  opcode.is_string_operation =
      address_operands > 0 && is_among(name, "MOVS* STOS* CMPS* SCAS* LODS*") && vector_bits == 0;
  opcode.ignores_registers = is_among(name, "NOOP* VZERO*");
  opcode.traits.has_fixed_cost = std::ranges::none_of(description.implicit_defs(), [&](unsigned written) {
    return llvm::StringRef(target.register_info->getName(written)) == "FPSW";
  });
  return opcode;
}

}  // namespace headroom
