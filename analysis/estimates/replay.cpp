#include "analysis/estimates/replay.hpp"

#include <cstring>

namespace headroom::estimates {

std::int64_t sign_extended(std::uint64_t value, unsigned bits) {
  const unsigned unused = bits == 0 || bits > 64 ? 0 : 64 - bits;
  return static_cast<std::int64_t>(value << unused) >> unused;
}

Replay::Replay(const RegisterSample& sample, unsigned vector_bits) : sample_(&sample) {
  std::ranges::copy(sample.registers, &values_[registers::first_general]);
  if (vector_bits != 0) values_[registers::vector_scale] = vector_bits / 128;
}

Word Replay::evaluate(const Expression& expression, Word loaded) const {
  const auto value_of = [&](Register name) { return name == registers::memory ? loaded : values_[name]; };
  auto sum = static_cast<std::uint64_t>(expression.constant);
  for (const Term& term : expression.terms) {
    if (term.name == registers::none) continue;
    const Word value = value_of(term.name);
    const Word factor = term.factor == registers::none ? Word(1) : value_of(term.factor);
    if (!value || !factor) return std::nullopt;
    sum += term.times(*value * *factor);
  }
  return sum;
}

Word Replay::evaluate(const Expression& expression) const { return evaluate(expression, std::nullopt); }

Word Replay::load(const MemoryAccess& access) const {
  const Word address = evaluate(access.address);
  if (!address || access.bytes == 0 || access.bytes > 8) return std::nullopt;
  if (const auto stored = stored_.find(*address); stored != stored_.end()) return stored->second;
  const std::uint64_t offset = *address - sample_->stack_pointer;
  if (offset >= sample_->stack.size() || offset + access.bytes > sample_->stack.size()) return std::nullopt;
  std::uint64_t value = 0;
  std::memcpy(&value, &sample_->stack[offset], access.bytes);
  return value;
}

Word Replay::result_of(const Instruction& instruction) const {
  const auto& result = instruction.result;
  if (!result) return std::nullopt;
  const auto& memory = instruction.memory;
  const Word value = evaluate(result->value, memory && memory->is_load ? load(*memory) : std::nullopt);
  if (!value) return value;
  const auto& terms = result->value.terms;
  const bool is_constant = terms[0].name == registers::none && terms[1].name == registers::none;
  // lea and adrp: an address relative to the program counter.
  if (is_constant && instruction.operation == Operation::other) return *value + sample_->load_bias;
  if (result->extends_sign && terms[1].name == registers::none)
    return static_cast<std::uint64_t>(sign_extended(*value, memory ? 8 * memory->bytes : 32));
  return instruction.bits == 32 ? *value & UINT32_MAX : *value;
}

Word Replay::run(const PathStep& step) {
  for (const Register name : step.overwritten) forget(name);
  const Instruction& instruction = *step.instruction;
  const auto& memory = instruction.memory;
  const Word address = memory ? evaluate(memory->address) : std::nullopt;
  const Word result = result_of(instruction);
  const bool tests_register = instruction.operation == Operation::compare && !instruction.result && !memory &&
                              instruction.reads.size() == 1;
  const Word compared = tests_register ? values_[instruction.reads[0]] : result;

  if (memory && memory->base_update)
    values_[memory->base_update->destination] = evaluate(memory->base_update->value);
  for (const Register name : instruction.writes) forget(name);
  if (instruction.result && instruction.result->destination != registers::memory)
    values_[instruction.result->destination] = result;
  if (compared && instruction.writes.contains(registers::flags))
    values_[registers::flags] = static_cast<std::uint64_t>(sign_extended(*compared, instruction.bits));
  if (address && memory->is_store && (result || !sample_->stack.empty() || stored_.contains(*address)))
    stored_[*address] =
        instruction.result && instruction.result->destination == registers::memory ? result : std::nullopt;
  return address;
}

std::optional<std::int64_t> Replay::tested_by(const Instruction& branch) const {
  const Register name = branch.reads[0];
  if (!values_[name]) return std::nullopt;
  return sign_extended(*values_[name], name == registers::flags ? 64 : branch.bits);
}

}  // namespace headroom::estimates
