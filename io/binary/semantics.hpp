#pragma once

#include <functional>
#include <initializer_list>

#include "io/binary/llvm_target.hpp"

// Only for source files of this folder. LLVM tells the registers and the control flow of an instruction, but
// not what it computes; these do, for each architecture.

namespace headroom {

/// Completes an instruction whose address, size, flow, target, reads and writes are set. It may drop detail
/// from `decoded` that does not matter to the pipeline model.
using Describer = std::function<void(llvm::MCInst& decoded, Instruction&)>;
/// The mnemonic, a blank, and the operands.
using Printer = std::function<std::string(const llvm::MCInst&, std::uint64_t address)>;

Describer x86_describer(const LlvmTarget& target, Printer print_intel_syntax);
Describer arm_describer(Printer print);

/// Mnemonics, separated by blanks. One that ends in * stands for all that begin so.
struct OperationRule {
  Operation operation;
  llvm::StringRef mnemonics;
};

inline bool is_among(llvm::StringRef mnemonic, llvm::StringRef mnemonics) {
  while (!mnemonics.empty()) {
    auto [pattern, rest] = mnemonics.split(' ');
    if (pattern.consume_back("*") ? mnemonic.starts_with(pattern) : mnemonic == pattern) return true;
    mnemonics = rest;
  }
  return false;
}

/// By the first rule that fits.
inline Operation operation_of(llvm::StringRef mnemonic, std::initializer_list<OperationRule> rules) {
  for (const OperationRule& rule : rules)
    if (is_among(mnemonic, rule.mnemonics)) return rule.operation;
  return Operation::other;
}

/// left + sign x right, if two terms can hold it.
inline std::optional<Expression> sum_of(Expression left, const Expression& right, std::int64_t sign = 1) {
  left.constant =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(left.constant) +
                                Term{.coefficient = sign}.times(static_cast<std::uint64_t>(right.constant)));
  for (Term term : right.terms) {
    if (term.name == registers::none) continue;
    const auto free = std::ranges::find(left.terms, registers::none, &Term::name);
    if (free == left.terms.end()) return std::nullopt;
    term.coefficient *= sign;
    *free = term;
  }
  return left;
}

inline Expression expression_of(Register name, std::int64_t coefficient = 1,
                                Register factor = registers::none) {
  return {0, {Term{name, coefficient, factor}}};
}

}  // namespace headroom
