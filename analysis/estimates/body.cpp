#include "analysis/estimates/body.hpp"

#include <bitset>

namespace headroom::estimates {

Body body_of(const Path& path, const KnownConstant& known_constant) {
  const std::vector<StepEvolution> evolutions = trace_evolution(path, known_constant);
  Body body;
  body.reserve(path.size());
  for (const PathStep& step : path) {
    body.push_back(
        {*step.instruction, evolutions[body.size()], step.instruction, step.decides_exit, step.overwritten});
  }
  return body;
}

TracedPath traced(const Body& body, unsigned vector_bits) {
  TracedPath path;
  for (const Step& step : body) {
    path.steps.push_back({&step.instruction, step.decides_exit, step.overwritten});
    path.evolutions.push_back(step.evolution);
  }
  path.roles = assign_roles(path.steps, path.evolutions, vector_bits);
  return path;
}

Body without_carried_dependences(Body body) {
  std::bitset<registers::count> is_written;
  for (Step& step : body) {
    Instruction& instruction = step.instruction;
    // Scalar SSE instructions also wait for the register that they merge their result into.
    for (const RegisterList& names : {instruction.inputs(), instruction.writes}) {
      for (const Register name : names) {
        if (!is_written[name]) instruction.severed.add(name);
      }
    }
    for (const Register name : instruction.outputs()) is_written.set(name);
  }
  return body;
}

}  // namespace headroom::estimates
