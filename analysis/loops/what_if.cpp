#include "analysis/loops/what_if.hpp"

#include <algorithm>
#include <bitset>

#include "analysis/loops/vectorise.hpp"

namespace headroom {
namespace {

/// The steps that `keeps(step)` accepts. They do not wait for the others, nor for the older values that those
/// would have overwritten, which would make up dependences between iterations.
LoopBody filtered_body(const TracedPath& path, const auto& keeps) {
  LoopBody body;
  body.instructions.reserve(path.steps.size());
  std::bitset<registers::count> is_severed;
  for (const bool is_second_round : {false, true}) {
    for (std::size_t step = 0; step < path.steps.size(); ++step) {
      const Instruction& instruction = *path.steps[step].instruction;
      for (const Register name : path.steps[step].overwritten) is_severed.set(name);
      const bool is_kept = keeps(step);
      if (is_kept && is_second_round) {
        Instruction& kept = body.instructions.emplace_back(instruction);
        for (const Register name : instruction.inputs())
          if (is_severed[name]) kept.severed.add(name);
        // Scalar SSE instructions also wait for the register that they merge their result into.
        for (const Register name : instruction.writes)
          if (is_severed[name]) kept.severed.add(name);
      }
      for (const Register name : instruction.outputs())
        is_severed[name] = !is_kept || instruction.flow == Flow::call;
    }
  }
  return body;
}

bool has_step(const TracedPath& path, const auto& accepts) {
  return std::ranges::any_of(path.steps, [&](const PathStep& step) { return accepts(*step.instruction); });
}

bool uses_vector_unit(const Instruction& instruction) { return instruction.domain != Domain::general; }

bool is_fp_arithmetic(const Instruction& instruction) {
  return instruction.domain == Domain::floating_point && instruction.is_arithmetic();
}

/// The loop's control and its calls, and the steps that `accepts` their instruction.
LoopBody control_and(const TracedPath& path, const auto& accepts) {
  return filtered_body(path, [&](std::size_t step) {
    const Instruction& instruction = *path.steps[step].instruction;
    return path.roles[step].is_loop_control || instruction.flow == Flow::call || accepts(instruction);
  });
}

/// Register copies stay, because recurrences run through them.
LoopBody arithmetic_only(const TracedPath& path, const CycleModel& model) {
  LoopBody body = control_and(path, [](const Instruction& instruction) {
    return is_fp_arithmetic(instruction) || (uses_vector_unit(instruction) && instruction.is_copy());
  });
  for (Instruction& instruction : body.instructions) {
    if (!instruction.memory || !is_fp_arithmetic(instruction)) continue;
    auto on_registers = model.select({instruction.domain, instruction.operation, instruction.element_bits,
                                      instruction.bits, instruction.writes[0], instruction.reads});
    if (!on_registers) continue;
    on_registers->severed = instruction.severed;
    instruction = *on_registers;
  }
  return body;
}

}  // namespace

LoopBody original_body(const TracedPath& path) {
  return filtered_body(path, [](std::size_t) { return true; });
}

std::optional<LoopBody> rewrite(const TracedPath& path, WhatIf what_if, const CycleModel& model) {
  switch (what_if) {
    case WhatIf::no_scalar_int:
      if (has_step(path, uses_vector_unit)) return control_and(path, uses_vector_unit);
      break;
    case WhatIf::fp_only:
      if (has_step(path, is_fp_arithmetic)) return arithmetic_only(path, model);
      break;
    case WhatIf::fp_vector:
      if (has_step(path, is_fp_arithmetic))
        return vectorise(path, {.packs_scalar_integers = false, .least_regular_packed = Change::none}, model);
      break;
    case WhatIf::full_vector:
      return vectorise(path, {.packs_scalar_integers = true, .least_regular_packed = Change::computed},
                       model);
  }
  return std::nullopt;
}

}  // namespace headroom
