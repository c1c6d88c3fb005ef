#include "analysis/estimates/obstacles.hpp"

#include <algorithm>
#include <set>

namespace headroom::estimates {
namespace {

/// Every iteration has one test of its counter; any other way out is an early one.
bool can_leave_early(const Body& body) {
  const auto depends_on_data = [](const Step& step) { return step.decides_exit && step.works_on_data(); };
  return std::ranges::count_if(body, &Step::decides_exit) > 1 || std::ranges::any_of(body, depends_on_data);
}

/// The registers that an iteration takes over from the one before, and moves on by a constant.
std::set<Register> counters_of(const Body& body) {
  std::set<Register> written;
  std::set<Register> taken_over;
  std::set<Register> counters;
  for (const Step& step : body) {
    for (const Register name : step.instruction.inputs()) {
      if (!written.contains(name)) taken_over.insert(name);
    }
    const auto& memory = step.instruction.memory;
    for (const Register name : step.instruction.outputs()) {
      const bool is_base = memory && memory->base_update && memory->base_update->destination == name;
      const Evolution& evolution = is_base ? step.evolution.address : step.evolution.inputs;
      written.insert(name);
      if (taken_over.contains(name) && evolution.change == Change::constant_step) counters.insert(name);
    }
  }
  return counters;
}

/// An index that only the iterations with a store advance, as in `if (test) kept[count++] = value`.
bool compresses(const std::vector<Body>& covering) {
  const auto stores_of = [](const Body& body) {
    return std::ranges::count_if(body,
                                 [](const Step& step) { return step.stores() && step.accesses_array(); });
  };
  const auto [fewest, most] = std::ranges::minmax_element(covering, {}, stores_of);
  return stores_of(*fewest) < stores_of(*most) &&
         !std::ranges::includes(counters_of(*fewest), counters_of(*most));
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
