#include "analysis/estimates/core_costs.hpp"

#include <algorithm>

namespace headroom::estimates {
namespace {

bool uses_divider(const Instruction& instruction) {
  return instruction.operation == Operation::divide || instruction.operation == Operation::square_root;
}

/// The instructions that pass the test, none of them waiting for another.
std::vector<Instruction> independent(const Body& body, const auto& keeps) {
  std::vector<Instruction> instructions;
  for (const BodyStep& step : body) {
    if (!keeps(step)) continue;
    Instruction& kept = instructions.emplace_back(step.instruction);
    kept.severed = kept.inputs();
    for (const Register name : kept.writes) kept.severed.add(name);
  }
  return instructions;
}

}  // namespace

double CoreCosts::latency(const Instruction& instruction) const {
  const Operation operation = instruction.operation;
  if (operation == Operation::move || instruction.writes.empty()) return 0;
  if (instruction.domain == Domain::general)
    return operation == Operation::divide ? 14 : operation == Operation::multiply ? 3 : 1;
  if (instruction.domain == Domain::floating_point && operation == Operation::add && !is_absent(add_cycles_))
    return std::max(std::round(add_cycles_), 1.0);
  const Register name = registers::first_vector;
  const auto chained =
      model_.select({instruction.domain, operation, instruction.element_bits, 128, name, {name}});
  return std::fmax(chained ? model_.cycles({&*chained, 1}) : 2, 1);
}

Dependences CoreCosts::dependences(const Body& body,
                                   const std::vector<MemoryDependence>& through_memory) const {
  std::map<std::tuple<Domain, Operation, unsigned, bool>, double> known;
  return find_dependences(body, through_memory, [&](const Instruction& instruction) {
    const auto [entry, is_new] = known.try_emplace(
        {instruction.domain, instruction.operation, instruction.element_bits, instruction.writes.empty()});
    if (is_new) entry->second = latency(instruction);
    return entry->second;
  });
}

double CoreCosts::throughput(const Body& body) const {
  // A core follows one taken branch a cycle.
  double taken = 1;
  for (std::size_t step = 0; step + 1 < body.size(); ++step) {
    const Instruction& instruction = body[step].instruction;
    taken += instruction.flow != Flow::call && instruction.target != 0 &&
             instruction.target == body[step + 1].instruction.address;
  }
  const Body free = without_carried_dependences(body);
  return std::max(model_.cycles(original_body(traced(free, model_.cpu().vector_bits)).instructions), taken);
}

double CoreCosts::throughput(const VectorBody& body) const {
  // Cores of every make load two vectors and store one in a cycle; the pipeline model knows of no cache
  // lines.
  return std::max({model_.cycles(body.code.instructions), body.loads / 2, body.stores, 1.0});
}

CoreLimit CoreCosts::limit(const Body& body) const {
  const double all = model_.cycles(independent(body, [](const BodyStep&) { return true; }));
  if (all < 0.7 * throughput(body) && all > 1) return CoreLimit::dependence_chain;
  const auto takes_as_long = [&](const auto& keeps) {
    return model_.cycles(independent(body, keeps)) > 0.85 * all;
  };
  if (takes_as_long([](const BodyStep& step) { return uses_divider(step.instruction); }))
    return CoreLimit::divider;
  if (takes_as_long([](const BodyStep& step) { return step.stores(); })) return CoreLimit::store_port;
  if (takes_as_long(
          [](const BodyStep& step) { return step.instruction.is_arithmetic() && step.works_on_data(); }))
    return CoreLimit::arithmetic_port;
  return takes_as_long([](const BodyStep& step) { return step.loads(); }) ? CoreLimit::load_port
                                                                          : CoreLimit::issue_width;
}

double CoreCosts::peak_flops_per_cycle(unsigned element_bits) const {
  const unsigned bits = model_.cpu().vector_bits;
  for (const Operation operation : {Operation::multiply_add, Operation::add}) {
    auto instruction =
        model_.select({Domain::floating_point, operation, element_bits, bits, registers::first_vector, {}});
    if (!instruction) continue;
    const double lanes = static_cast<double>(bits) / element_bits;
    return lanes * (operation == Operation::add ? 1 : 2) / model_.cycles({&*instruction, 1});
  }
  return absent;
}

}  // namespace headroom::estimates
