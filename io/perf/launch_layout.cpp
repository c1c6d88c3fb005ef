#include "io/perf/launch_layout.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

namespace headroom::perf {
namespace {

/// Process names as the kernel keeps them: cut to 15 characters.
bool is_launcher_name(std::string_view name) {
  constexpr std::array<std::string_view, 8> launchers{"orterun", "orted", "prterun",    "prted",
                                                      "prte",    "srun",  "slurmstepd", "hydra_pmi_proxy"};
  const std::string_view stem = name.substr(0, name.find('.'));  // mpirun.openmpi, mpiexec.hydra
  return stem == "mpirun" || stem == "mpiexec" || std::ranges::find(launchers, name) != launchers.end();
}

class ProcessTree {
 public:
  explicit ProcessTree(const Samples& samples) {
    for (const SampledThread& thread : samples.threads) {
      Process& process = processes_[thread.pid];
      for (const SampleCount& count : thread.counts) process.period += count.weight.period;
    }
    for (const SampledProcess& sampled : samples.processes) {
      Process& process = processes_[sampled.pid];
      process.parent_pid = sampled.parent_pid;
      process.is_launcher = is_launcher_name(sampled.name);
      process.loads_mpi = std::ranges::any_of(sampled.files, [&](std::uint32_t file) {
        return samples.files[file].base_name().starts_with("libmpi");
      });
    }
  }

  /// The process that stands for the rank of each pid, or nothing if the recording shows no launch.
  std::map<std::uint32_t, std::uint32_t> leaders() const {
    auto found = topmost([](const Process& process) { return process.loads_mpi; });
    const bool has_launcher =
        std::ranges::any_of(processes_, [](const auto& entry) { return entry.second.is_launcher; });
    const auto has_another_leader = [&](const auto& entry) { return entry.second != found.begin()->second; };
    if (!found.empty() && (has_launcher || std::ranges::any_of(found, has_another_leader))) return found;

    found = topmost([&](const Process& process) {
      return processes_.contains(process.parent_pid) && processes_.at(process.parent_pid).is_launcher;
    });
    std::map<std::uint32_t, std::uint64_t> period_of_leader;
    std::uint64_t busiest = 0;
    for (const auto& [pid, leader] : found)
      busiest = std::max(busiest, period_of_leader[leader] += processes_.at(pid).period);
    std::erase_if(found, [&](const auto& entry) { return period_of_leader[entry.second] < busiest / 100; });
    return found;
  }

  std::map<std::uint32_t, int> all_in_rank(int rank) const {
    std::map<std::uint32_t, int> ranks;
    for (const auto& [pid, process] : processes_) {
      if (!process.is_launcher) ranks[pid] = rank;
    }
    return ranks;
  }

 private:
  struct Process {
    std::uint32_t parent_pid = 0;
    bool is_launcher = false;
    bool loads_mpi = false;
    std::uint64_t period = 0;
  };

  /// For each process, the highest of itself and its ancestors below a launcher that passes the test.
  std::map<std::uint32_t, std::uint32_t> topmost(const auto& test) const {
    std::map<std::uint32_t, std::uint32_t> found;
    for (const auto& [pid, process] : processes_) {
      std::set<std::uint32_t> visited;  // reused pids can close a cycle
      for (auto at = processes_.find(pid);
           at != processes_.end() && !at->second.is_launcher && visited.insert(at->first).second;
           at = processes_.find(at->second.parent_pid)) {
        if (test(at->second)) found[pid] = at->first;
      }
    }
    return found;
  }

  std::map<std::uint32_t, Process> processes_;
};

}  // namespace

std::map<std::uint32_t, int> ranks_of_processes(const Samples& samples, std::optional<int> known_rank) {
  const ProcessTree tree(samples);
  if (known_rank) return tree.all_in_rank(*known_rank);
  const std::map<std::uint32_t, std::uint32_t> leaders = tree.leaders();
  if (leaders.empty()) return tree.all_in_rank(0);

  std::map<std::uint32_t, int> rank_of_leader;
  for (const auto& [pid, leader] : leaders) rank_of_leader[leader] = 0;
  int next_rank = 0;
  for (auto& [leader, rank] : rank_of_leader) rank = next_rank++;
  std::map<std::uint32_t, int> ranks;
  for (const auto& [pid, leader] : leaders) ranks[pid] = rank_of_leader[leader];
  return ranks;
}

}  // namespace headroom::perf
