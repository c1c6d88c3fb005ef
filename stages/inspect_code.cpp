#include "stages/inspect_code.hpp"

#include <optional>

#include "analysis/threads/probed_places.hpp"
#include "io/binary/elf_file.hpp"
#include "io/binary/symbol_origins.hpp"
#include "stages/code_analyzer.hpp"

namespace headroom {
namespace {

constexpr double inspected_caller_share = 1e-3;
constexpr double costed_loop_share = 1e-4;
constexpr double listed_loop_share = 5e-3;
constexpr double listed_function_share = 0.02;
constexpr std::size_t longest_listing = 5000;

FunctionOrigin origin_of_inlined(const SourcePlace& place) {
  return {.parameters = parameters_of(place.symbol),
          .owner = std::string(place.owner),
          .file = std::string(place.declared_file),
          .line = place.declared_line};
}

void add_sources(CodeAnalyzer& analyzer, const InspectionRequest& request, InspectedFunction& inspected) {
  std::uint64_t period = 0;
  std::set<std::uint64_t> addresses = request.call_sites;
  for (const auto& [address, weight] : request.self_by_address) {
    period += weight.period;
    addresses.insert(address);
  }
  if (static_cast<double>(period) >= listed_function_share * static_cast<double>(request.run_period))
    inspected.instructions = analyzer.instructions(inspected.code.entry);
  if (inspected.instructions.size() > longest_listing)
    std::erase_if(inspected.instructions,
                  [&](const auto& entry) { return !addresses.contains(entry.first); });
  for (const auto& [address, text] : inspected.instructions) addresses.insert(address);

  std::map<std::tuple<int, std::uint64_t, unsigned, std::string_view>, int> index_of_node;
  for (const std::uint64_t address : addresses) {
    int node = -1;
    for (const SourcePlace& place : analyzer.source_at(address)) {
      const auto [known, is_new] = index_of_node.try_emplace({node, place.scope, place.line, place.file},
                                                             std::ssize(inspected.source_nodes));
      if (is_new)
        inspected.source_nodes.push_back({node, std::string(place.function), std::string(place.file),
                                          place.line,
                                          node < 0 ? FunctionOrigin{} : origin_of_inlined(place)});
      node = known->second;
    }
    if (node >= 0) inspected.node_of_address[address] = static_cast<std::size_t>(node);
  }
}

void inspect_function(CodeAnalyzer& analyzer, const InspectionTask& task,
                      std::vector<InspectedCode>& code_of_run) {
  const FunctionCode code = analyzer.analyse(analyzer.owner_of(task.function.address));
  const LoopLocator locator(code);
  std::map<std::tuple<std::size_t, std::string, unsigned, std::string, unsigned>, LoopCost> costs;
  for (const InspectionRequest& request : task.requests) {
    std::map<std::size_t, std::uint64_t> period_of_loop;
    for (const auto& [address, weight] : request.self_by_address) {
      if (const auto loop = locator.loop_at(address)) period_of_loop[*loop] += weight.period;
    }
    InspectedFunction& inspected = code_of_run[request.run][task.function] = {code};
    add_sources(analyzer, request, inspected);
    const auto& [recorded, target] = request.cpus;
    for (const auto& [loop, period] : period_of_loop) {
      const double share = static_cast<double>(period) / static_cast<double>(request.run_period);
      if (share >= listed_loop_share) inspected.listings[loop] = analyzer.listing(code.entry, loop);
      if (share < costed_loop_share) continue;
      const auto [cost, is_new] =
          costs.try_emplace({loop, recorded.name, recorded.vector_bits, target.name, target.vector_bits});
      if (is_new) cost->second = analyzer.cost(code.entry, loop, recorded, target);
      inspected.costs[loop] = cost->second;
    }
  }
}

}  // namespace

std::uint64_t InspectionTask::size() const {
  std::size_t addresses = 0;
  for (const InspectionRequest& request : requests)
    addresses = std::max(addresses, request.self_by_address.size());
  return 1 + addresses;
}

std::vector<InspectionTask> inspection_tasks(const std::vector<SampledRun>& runs,
                                             const std::vector<ModelledCpus>& cpus) {
  std::map<CodeAddress, InspectionTask> by_function;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const SampledRun& run = runs[index];
    const std::uint64_t run_period = run.total().period;
    const std::map<CodeAddress, std::set<std::uint64_t>> probed = probed_addresses(run);
    std::map<CodeAddress, std::set<std::uint64_t>> call_sites = probed;
    for (CallTree::NodeId node = 1; node < run.stacks.size(); ++node) {
      if (const CallTree::NodeId caller = run.stacks[node].parent; caller != CallTree::root)
        call_sites[run.stacks.frame_of(caller).code].insert(run.stacks[node].address);
    }
    for (const auto& [key, function] : run.functions) {
      const bool matters = !function.self_by_address.empty() || probed.contains(key) ||
                           function.callee_period >= inspected_caller_share * static_cast<double>(run_period);
      if (!matters || !function.has_loops_analysed || key.address == no_function) continue;
      const SampledModule& module = run.modules.at(key.module);
      by_function.try_emplace(key, key, module.binary, module.debug_files)
          .first->second.requests.push_back(
              {index, cpus[index], run_period, function.self_by_address, call_sites[key]});
    }
  }
  std::vector<InspectionTask> tasks;
  tasks.reserve(by_function.size());
  for (auto& [key, task] : by_function) tasks.push_back(std::move(task));
  return tasks;
}

void inspect_code(const std::vector<InspectionTask>& tasks, const std::vector<std::size_t>& share,
                  std::vector<InspectedCode>& code_of_run,
                  const std::function<void(double)>& report_progress) {
  for (auto next = share.begin(); next != share.end();) {
    const InspectionTask& first = tasks[*next];
    const ElfFile elf(first.binary, first.debug_files);
    CodeAnalyzer analyzer(elf);
    for (; next != share.end() && tasks[*next].function.module == first.function.module; ++next) {
      report_progress(static_cast<double>(next - share.begin()) / static_cast<double>(share.size()));
      inspect_function(analyzer, tasks[*next], code_of_run);
    }
  }
}

}  // namespace headroom
