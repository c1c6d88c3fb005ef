#include "pipeline/parallel/share_work.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <queue>
#include <utility>

#include "pipeline/parallel/progress.hpp"

namespace headroom {
namespace {

struct Teams {
  std::vector<int> of_run;
  std::vector<int> of_rank;
};

Teams plan_teams(const std::vector<RunWork>& runs, int rank_count) {
  struct Team {
    RunWork work;
    int size = 1;

    double time() const { return as_real(work.serial) + as_real(work.shared) / size; }
  };
  std::vector<std::uint64_t> sizes;
  sizes.reserve(runs.size());
  for (const RunWork& run : runs) sizes.push_back(run.serial + run.shared);
  Teams best;
  double best_time = std::numeric_limits<double>::infinity();
  for (int count = std::clamp(static_cast<int>(runs.size()), 1, rank_count); count > 0; --count) {
    const std::vector<int> team_of_run = assign_by_size(sizes, count);
    std::vector<Team> teams(static_cast<std::size_t>(count));
    for (std::size_t run = 0; run < runs.size(); ++run) {
      teams[team_of_run[run]].work.serial += runs[run].serial;
      teams[team_of_run[run]].work.shared += runs[run].shared;
    }
    const auto slowest = [&]() -> Team& { return *std::ranges::max_element(teams, {}, &Team::time); };
    for (int spare = rank_count - count; spare > 0; --spare) ++slowest().size;
    if (slowest().time() >= best_time) continue;
    best_time = slowest().time();
    best = {team_of_run, {}};
    for (int team = 0; team < count; ++team) best.of_rank.insert(best.of_rank.end(), teams[team].size, team);
  }
  return best;
}

}  // namespace

std::vector<int> assign_by_size(const std::vector<std::uint64_t>& sizes, int rank_count) {
  std::vector<std::size_t> largest_first(sizes.size());
  std::iota(largest_first.begin(), largest_first.end(), std::size_t{0});
  std::ranges::stable_sort(largest_first, std::greater{}, [&](std::size_t item) { return sizes[item]; });

  using LoadOfRank = std::pair<std::uint64_t, int>;
  std::priority_queue<LoadOfRank, std::vector<LoadOfRank>, std::greater<>> least_loaded;
  for (int each = 0; each < rank_count; ++each) least_loaded.emplace(0, each);

  std::vector<int> takers(sizes.size());
  for (const std::size_t item : largest_first) {
    const auto [load, taker] = least_loaded.top();
    least_loaded.pop();
    least_loaded.emplace(load + std::max<std::uint64_t>(sizes[item], 1), taker);
    takers[item] = taker;
  }
  return takers;
}

std::vector<std::size_t> share_of_rank(const std::vector<std::uint64_t>& sizes, int rank, int rank_count) {
  std::vector<std::size_t> share;
  for (std::size_t item = 0; const int taker : assign_by_size(sizes, rank_count)) {
    if (taker == rank) share.push_back(item);
    ++item;
  }
  return share;
}

OwnedTables share_runs(const Ranks& ranks, const std::vector<RunWork>& runs,
                       const std::function<Tables(const Ranks& team, std::size_t run)>& analyse) {
  OwnedTables owned;
  const auto analyse_on = [&](const Ranks& team, std::size_t run) {
    Tables tables = analyse(team, run);
    if (team.is_root()) owned[run] = std::move(tables);
  };
  Indices rest;
  std::vector<RunWork> work_of_rest;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (runs[run].needs_all_ranks) {
      analyse_on(ranks, run);
    } else {
      rest.push_back(run);
      work_of_rest.push_back(runs[run]);
    }
  }
  const Teams teams = plan_teams(work_of_rest, ranks.size());
  const int own_team = teams.of_rank[ranks.rank()];
  const double own_runs = as_real(std::ranges::count(teams.of_run, own_team));
  Progress progress(ranks, fmt::format("analysing {} runs", rest.size()));
  ranks.in_team(own_team, [&](const Ranks& team) {
    for (std::size_t index = 0, done = 0; index < rest.size(); ++index) {
      if (teams.of_run[index] != own_team) continue;
      progress.report(as_real(done++) / own_runs);
      analyse_on(team, rest[index]);
    }
  });
  return owned;
}

}  // namespace headroom
