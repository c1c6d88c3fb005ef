#include "analysis/estimates/obstacles.hpp"

#include <algorithm>

namespace headroom::estimates {
namespace {

/// Every iteration has one test of its counter; any other way out is an early one.
bool can_leave_early(const Body& body) {
  const auto depends_on_data = [](const Step& step) { return step.decides_exit && step.works_on_data(); };
  return std::ranges::count_if(body, &Step::decides_exit) > 1 || std::ranges::any_of(body, depends_on_data);
}

/// An index that only some iterations advance, as in `if (test) kept[count++] = value`.
bool compresses(const std::vector<Body>& covering) {
  const auto steps_of = [](const Body& body, Register name) {
    return std::ranges::count_if(body,
                                 [&](const Step& step) { return step.instruction.outputs().contains(name); });
  };
  for (const Body& body : covering) {
    for (const Step& step : body) {
      if (!step.stores() || step.evolution.address.change != Change::constant_step) continue;
      const RegisterList names = step.instruction.memory->address_registers();
      const auto stands_still = [&](const Body& other) {
        const bool stores_too =
            std::ranges::any_of(other, [&](const Step& its) { return its.stores() && its.accesses_array(); });
        const auto is_carried_along = [&](const Step& counter) {
          const Instruction& instruction = counter.instruction;
          return counter.evolution.inputs.change == Change::constant_step && instruction.result &&
                 instruction.reads.contains(instruction.writes[0]) &&
                 steps_of(other, instruction.writes[0]) == 0 &&
                 (names.contains(instruction.writes[0]) || !stores_too);
        };
        return std::ranges::any_of(body, is_carried_along);
      };
      if (std::ranges::any_of(covering, stands_still)) return true;
    }
  }
  return false;
}

}  // namespace

Obstacle find_obstacle(const std::vector<Body>& covering, const Callees& callees, const LoopData& data) {
  const auto has_step = [&](const auto& accepts) {
    return std::ranges::any_of(covering,
                               [&](const Body& body) { return std::ranges::any_of(body, accepts); });
  };
  if (std::ranges::any_of(callees, [](const auto& call) { return !call.second.is_known(); }))
    return Obstacle::calls;
  if (std::ranges::any_of(covering, can_leave_early)) return Obstacle::early_exit;
  if (has_step([&](const Step& step) {
        return step.stores() && !step.evolution.address.is_regular() &&
               !data.patterns.at(step.original).stride;
      }))
    return Obstacle::scatter;
  if (compresses(covering)) return Obstacle::compression;
  if (has_step([](const Step& step) {
        return step.instruction.operation == Operation::divide && step.instruction.domain == Domain::general;
      }))
    return Obstacle::integer_division;
  return Obstacle::none;
}

}  // namespace headroom::estimates
