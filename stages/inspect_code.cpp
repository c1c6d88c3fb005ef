#include "stages/inspect_code.hpp"

#include <optional>

#include "analysis/hotspots/weighted_stacks.hpp"
#include "io/binary/elf_file.hpp"
#include "stages/code_analyzer.hpp"

namespace headroom {
namespace {

constexpr double inspected_caller_share = 1e-3;
constexpr double costed_loop_share = 1e-4;
constexpr double listed_loop_share = 5e-3;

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
    std::map<CodeAddress, double> in_callees = callee_periods(weighted_stacks(run));
    for (const auto& [key, function] : run.functions) {
      const bool matters = !function.self_by_address.empty() ||
                           in_callees[key] >= inspected_caller_share * static_cast<double>(run_period);
      if (!matters || !function.has_loops_analysed || key.address == no_function) continue;
      const SampledModule& module = run.modules.at(key.module);
      by_function.try_emplace(key, key, module.binary, module.debug_file)
          .first->second.requests.push_back({index, cpus[index], run_period, function.self_by_address});
    }
  }
  std::vector<InspectionTask> tasks;
  tasks.reserve(by_function.size());
  for (auto& [key, task] : by_function) tasks.push_back(std::move(task));
  return tasks;
}

void inspect_code(const std::vector<InspectionTask>& tasks, const std::vector<std::size_t>& share,
                  std::vector<InspectedCode>& code_of_run) {
  for (auto next = share.begin(); next != share.end();) {
    const InspectionTask& first = tasks[*next];
    const ElfFile elf(first.binary, first.debug_file);
    CodeAnalyzer analyzer(elf);
    for (; next != share.end() && tasks[*next].function.module == first.function.module; ++next)
      inspect_function(analyzer, tasks[*next], code_of_run);
  }
}

}  // namespace headroom
