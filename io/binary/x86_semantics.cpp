#include <llvm/ADT/DenseMap.h>

#include "io/binary/x86_opcodes.hpp"

namespace headroom {
namespace {

constexpr Register x86_accumulator = registers::first_general;
constexpr Register x86_stack_pointer = registers::first_general + 4;

class X86Describer {
 public:
  X86Describer(const LlvmTarget& target, Printer print) : target_(target), print_(std::move(print)) {}

  void operator()(llvm::MCInst& decoded, Instruction& instruction) {
    auto [known, is_new] = opcodes_.try_emplace(decoded.getOpcode());
    if (is_new) known->second = classify_x86_opcode(target_, decoded, print_);
    const X86Opcode& opcode = known->second;
    static_cast<Work&>(instruction) = opcode.traits;
    if (opcode.ignores_registers) instruction.reads = instruction.writes = {};
    constexpr unsigned repeat_prefixes = 1U << 2 | 1U << 3;
    if (opcode.is_string_operation && (decoded.getFlags() & repeat_prefixes) != 0)
      instruction.has_fixed_cost = false;
    if (opcode.is_conditional_jump) instruction.condition = condition_of(decoded.getOperand(1).getImm());

    Expression address;
    if (opcode.first_address_operand >= 0) address = address_of(decoded, opcode, instruction);
    instruction.memory = opcode.traits.memory;
    if (instruction.memory) instruction.memory->address = address;
    if (opcode.formula == X86Formula::address)
      instruction.reads = {address.terms[0].name, address.terms[1].name};
    const Sources sources = sources_of(decoded, opcode, address);
    add_result(opcode, sources, instruction);
    if (instruction.operation == Operation::multiply_add && sources.size() >= 3) {
      // A mask stands between the first source and the other two.
      instruction.addend = sources[opcode.addend == 0 ? 0 : sources.size() - 3 + opcode.addend].terms[0].name;
    }

    if (opcode.first_address_operand >= 0) {
      llvm::MCOperand& displacement =
          decoded.getOperand(static_cast<unsigned>(opcode.first_address_operand) + 3);
      displacement.setImm(displacement.getImm() != 0);
    }
    if (instruction.target != 0) decoded.getOperand(0).setImm(0);
  }

 private:
  using Sources = llvm::SmallVector<Expression, 4>;

  static Condition condition_of(std::int64_t code) {
    using enum Condition;
    // Overflow, below, equal, below or equal, sign, parity, less, less or equal; each is followed by its
    // opposite.
    constexpr std::array by_code{other,        unsigned_below, equal,        unsigned_at_most,
                                 signed_below, other,          signed_below, signed_at_most};
    return by_code[static_cast<std::size_t>(code / 2) % by_code.size()];
  }

  Expression address_of(const llvm::MCInst& decoded, const X86Opcode& opcode,
                        const Instruction& instruction) const {
    const llvm::MCOperand* operands = decoded.begin() + opcode.first_address_operand;
    Expression address{operands[3].getImm(),
                       {Term{target_.registers_in(operands[0].getReg())[0]},
                        Term{target_.registers_in(operands[2].getReg())[0], operands[1].getImm()}}};
    if (operands[0].getReg() == target_.register_info->getProgramCounter())
      address.constant += static_cast<std::int64_t>(instruction.address + instruction.size);
    return address;
  }

  /// The registers, memory and immediates that the instruction reads, in Intel's order.
  Sources sources_of(const llvm::MCInst& decoded, const X86Opcode& opcode, const Expression& address) const {
    Sources sources;
    if (opcode.has_implicit_accumulator) sources.push_back(expression_of(x86_accumulator));
    const unsigned definitions = target_.instruction_info->get(decoded.getOpcode()).getNumDefs();
    for (unsigned index = definitions; index < decoded.getNumOperands(); ++index) {
      const llvm::MCOperand& operand = decoded.getOperand(index);
      if (static_cast<int>(index) == opcode.first_address_operand) {
        if (!opcode.traits.memory) sources.push_back(address);
        if (opcode.traits.memory && opcode.traits.memory->is_load)
          sources.push_back(expression_of(registers::memory));
        index += 4;
      } else if (operand.isReg()) {
        sources.push_back(expression_of(target_.registers_in(operand.getReg())[0]));
      } else if (operand.isImm()) {
        sources.push_back({operand.getImm()});
      }
    }
    return sources;
  }

  static std::optional<Expression> value_of(X86Formula formula, const Sources& sources) {
    if (sources.empty()) return std::nullopt;
    const Expression& first = sources.front();
    const Expression& last = sources.back();
    const Register name = first.terms[0].name;
    const Register factor = last.terms[0].name;
    switch (formula) {
      case X86Formula::copy:
      case X86Formula::extend:
      case X86Formula::address:
        return sources.size() == 1 ? std::optional(first) : std::nullopt;
      case X86Formula::add:
        return sum_of(first, last);
      case X86Formula::subtract:
        return sum_of(first, last, -1);
      case X86Formula::step_up:
        return sum_of(first, {1});
      case X86Formula::step_down:
        return sum_of(first, {-1});
      case X86Formula::negate:
        return expression_of(name, -1);
      case X86Formula::shift:
        return expression_of(name, std::int64_t{1} << (sources.size() == 1 ? 1 : last.constant & 63));
      case X86Formula::multiply:
        return expression_of(name, factor == registers::none ? last.constant : 1, factor);
      default:
        return std::nullopt;
    }
  }

  static void add_result(const X86Opcode& opcode, const Sources& sources, Instruction& instruction) {
    const auto name_at = [&](std::size_t index) { return sources[index].terms[0].name; };
    const bool stores = instruction.memory && instruction.memory->is_store;
    const Register destination = stores ? registers::memory : instruction.writes[0];
    if (opcode.formula == X86Formula::push || opcode.formula == X86Formula::pop) {
      instruction.result = {x86_stack_pointer,
                            {opcode.formula == X86Formula::push ? -8 : 8, {Term{x86_stack_pointer}}}};
    } else if (opcode.on_equal_sources != Idiom::none && sources.size() == 2 && name_at(0) == name_at(1)) {
      instruction.idiom = opcode.on_equal_sources;
      instruction.reads = {};
      instruction.result = Assignment{destination, {instruction.idiom == Idiom::all_ones ? -1 : 0}};
    } else if (const auto value = value_of(opcode.formula, sources)) {
      instruction.result = {destination, *value, opcode.formula == X86Formula::extend};
    } else if (opcode.merges_result && sources.size() > 1 && name_at(1) < registers::first_mask &&
               name_at(1) != registers::none) {
      instruction.reads = {name_at(1)};
    } else if (opcode.merges_result && sources.size() > 1 && name_at(1) == registers::memory) {
      instruction.reads = {};
    }
  }

  const LlvmTarget& target_;
  Printer print_;
  llvm::DenseMap<unsigned, X86Opcode> opcodes_;
};

}  // namespace

Describer x86_describer(const LlvmTarget& target, Printer print_intel_syntax) {
  return X86Describer(target, std::move(print_intel_syntax));
}

}  // namespace headroom
