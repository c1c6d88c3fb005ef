#include "analysis/model/rank_endings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <tuple>
#include <vector>

#include "analysis/base/text.hpp"

namespace headroom {
namespace {

constexpr int sigterm_status = 128 + SIGTERM;

struct AlikeEndings {
  bool got_sigterm = false;
  int status = 0;
  std::vector<int> ranks;

  /// Such as "rank 1", "ranks 0 and 2" or "ranks 0, 2, 3 and 60 more".
  std::string ranks_text() const {
    constexpr std::size_t most_named = 4;
    if (ranks.size() == 1) return fmt::format("rank {}", ranks[0]);
    Texts named;
    for (std::size_t index = 0; index + 1 < std::min(ranks.size(), most_named); ++index)
      named.push_back(std::to_string(ranks[index]));
    return fmt::format("ranks {} and {}", joined(named, ", "),
                       ranks.size() > most_named ? fmt::format("{} more", ranks.size() - named.size())
                                                 : std::to_string(ranks.back()));
  }

  std::string text() const {
    return fmt::format("{} {}ended with status {}", ranks_text(), got_sigterm ? "got SIGTERM and " : "",
                       status);
  }
};

std::vector<AlikeEndings> grouped_endings(const std::map<int, RankEnding>& endings) {
  std::map<std::pair<bool, int>, std::vector<int>> ranks_by_way;
  for (const auto& [rank, ending] : endings) {
    if (!ending.exit_status) continue;
    const int status = *ending.exit_status;
    ranks_by_way[{ending.got_sigterm || status == sigterm_status, status}].push_back(rank);
  }
  std::vector<AlikeEndings> groups;
  groups.reserve(ranks_by_way.size());
  for (const auto& [way, ranks] : ranks_by_way) groups.push_back({way.first, way.second, ranks});
  std::ranges::stable_sort(groups, {}, [](const AlikeEndings& group) {
    return std::tuple(group.status == 0, group.got_sigterm, group.status == sigterm_status,
                      group.ranks.size());
  });
  return groups;
}

std::string other_ranks(std::size_t count) {
  return fmt::format("{} other rank{}", count, count == 1 ? "" : "s");
}

}  // namespace

std::string failures_text(const std::map<int, RankEnding>& endings) {
  constexpr std::size_t most_statuses = 4;
  const std::vector<AlikeEndings> groups = grouped_endings(endings);
  if (groups.empty() || groups[0].status == 0) return {};
  // A rank that leaves without MPI_Finalize has status 0, and also makes the launcher end the others.
  const bool has_own_failure = !groups[0].got_sigterm;
  Texts parts;
  std::size_t terminated = 0;
  std::size_t unnamed = 0;
  for (const AlikeEndings& group : groups) {
    if (has_own_failure && group.status == 0) continue;
    if (has_own_failure && group.got_sigterm) {
      terminated += group.ranks.size();
    } else if (parts.size() == most_statuses) {
      unnamed += group.ranks.size();
    } else {
      parts.push_back(group.text());
    }
  }
  if (unnamed > 0) parts.push_back(other_ranks(unnamed) + " had other statuses");
  if (terminated > 0) parts.push_back(other_ranks(terminated) + " got SIGTERM");
  return joined(parts, "; ");
}

}  // namespace headroom
