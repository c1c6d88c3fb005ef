#include "analysis/call_paths/path_regions.hpp"

#include <algorithm>
#include <map>

namespace headroom {
namespace {

/// One rank's threads in all instances of one region.
struct TeamTimes {
  double threads = 0;
  double longest = 0;
  double work = 0;
  double most_work = 0;
};

/// By function.
std::map<std::uint32_t, TeamTimes> team_times(const ClassedPaths& classed,
                                              std::span<const CallPathProfile::Thread> threads) {
  std::map<std::uint32_t, TeamTimes> teams;
  for (const CallPathProfile::Thread& thread : threads) {
    std::map<std::uint32_t, std::pair<double, double>> own;
    ClassedPaths::for_busy_time(thread, [&](ClassedPaths::PathIndex index, double amount) {
      const ClassedPaths::Path& path = classed.paths[index];
      if (path.parallel_region == ClassedPaths::none) return;
      auto& [time, work] = own[classed.paths[path.parallel_region].function];
      time += classed.scale * amount;
      work += path.category == Category::openmp ? 0 : classed.scale * amount;
    });
    for (const auto& [function, times] : own) {
      const auto [time, work] = times;
      if (time < 1) continue;  // only idle
      TeamTimes& team = teams[function];
      team = {team.threads + 1, std::max(team.longest, time), team.work + work,
              std::max(team.most_work, work)};
    }
  }
  return teams;
}

double work_outside_parallel_regions(const ClassedPaths& classed, const CallPathProfile::Thread& thread) {
  double work = 0;
  ClassedPaths::for_busy_time(thread, [&](ClassedPaths::PathIndex index, double amount) {
    const ClassedPaths::Path& path = classed.paths[index];
    if (path.parallel_region == ClassedPaths::none && path.is_useful()) work += classed.scale * amount;
  });
  return work;
}

}  // namespace

void add_parallel_regions(const ClassedPaths& paths, Profile& profile) {
  const bool has_regions = std::ranges::any_of(paths.source.regions, &CallPathProfile::Region::is_parallel);
  profile.gaps.regions = has_regions ? profile.gaps.all_threads : "The profile has timed no OpenMP region.";
  if (!profile.gaps.regions.empty()) return;

  const auto ranks = as_real(paths.ranks.size());
  std::map<std::uint32_t, RegionProfile> regions;
  std::map<std::uint32_t, double> members;
  profile.serial_work = 0;
  for (const auto& threads : paths.ranks) {
    profile.serial_work += work_outside_parallel_regions(paths, threads.front()) / ranks;
    for (const auto& [function, team] : team_times(paths, threads)) {
      RegionProfile& region = regions[function];
      const double ideal = team.work / team.threads;
      region.elapsed += team.longest / ranks;
      region.gain += std::fdim(team.longest, ideal) / ranks;
      region.imbalance = or_zero(region.imbalance) + std::fdim(team.most_work, ideal) / ranks;
      members[function] += team.threads;
    }
  }
  const Reals visits = paths.source.amounts_of(CallPathProfile::Quantity::visits);
  for (ClassedPaths::PathIndex path = 1; path < visits.size(); ++path) {
    const std::uint32_t function = paths.paths[path].function;
    if (paths.paths[path].parallel_region != path || !regions.contains(function)) continue;
    regions[function].instances = or_zero(regions[function].instances) + visits[path] / members[function];
  }
  for (auto& [function, region] : regions) {
    region.function = paths.functions[function];
    region.is_imported = true;
    profile.regions.push_back(std::move(region));
  }
}

}  // namespace headroom
