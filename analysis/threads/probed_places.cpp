#include "analysis/threads/probed_places.hpp"

#include <algorithm>

#include "analysis/loops/loop_tables.hpp"

namespace headroom {

const ProbedPlace* user_caller(const SampledRun& run, const ProbedCall& call) {
  const auto found = std::ranges::find_if(call.callers, [&](const ProbedPlace& caller) {
    return is_user_code(run.functions.at(function_of(caller)).category);
  });
  return found == call.callers.end() ? nullptr : &*found;
}

std::map<CodeAddress, std::set<std::uint64_t>> probed_addresses(const SampledRun& run) {
  std::map<CodeAddress, std::set<std::uint64_t>> addresses;
  const auto add = [&](const ProbedPlace& place) { addresses[function_of(place)].insert(place.address); };
  for (const auto& [place, sums] : run.probed.regions) add(place);
  for (const auto& [barrier, waits] : run.probed.barriers) add(barrier.place);
  for (const auto& [call, sums] : run.probed.calls) {
    if (const ProbedPlace* caller = user_caller(run, call)) add(*caller);
  }
  return addresses;
}

const SourceNode* source_node_of(const InspectedCode& code, const ProbedPlace& place) {
  const auto inspected = code.find(function_of(place));
  if (inspected == code.end()) return nullptr;
  const std::vector<const SourceNode*> nodes = inspected->second.source_at(place.address);
  return nodes.empty() || nodes.back()->line == 0 ? nullptr : nodes.back();
}

std::string source_line_of(const InspectedCode& code, const ProbedPlace& place) {
  const SourceNode* node = source_node_of(code, place);
  return node ? source_text({.file = node->file, .first_line = node->line, .last_line = node->line}) : "";
}

}  // namespace headroom
