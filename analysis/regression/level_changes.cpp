#include "analysis/regression/level_changes.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

/// Logarithms of the values, so that differences are ratios.
using Logs = std::span<const double>;

/// Just under the gate's 5%, so that a step of that size is still found when noise shaves some off.
constexpr double smallest_step = 0.04;

/// The values [begin, end), cut in two before `cut`.
struct Split {
  std::size_t begin = 0;
  std::size_t cut = 0;
  std::size_t end = 0;
  double z = 0;  ///< the size of the rank-sum statistic, in standard deviations
  bool is_change = false;
};

/// Ranks less their mean; ties share theirs.
Reals centred_ranks(Logs logs) {
  const Reals ordered = sorted(logs);
  Reals ranks;
  for (const double value : logs) {
    const auto [first, last] = std::equal_range(ordered.begin(), ordered.end(), value);
    ranks.push_back(static_cast<double>((first - ordered.begin()) - (ordered.end() - last)) / 2);
  }
  return ranks;
}

/// Element k is the size of Wilcoxon's statistic for the first k values against the rest.
Reals rank_sum_profile(const Reals& ranks) {
  const auto count = static_cast<double>(ranks.size());
  const double variance = std::inner_product(ranks.begin(), ranks.end(), ranks.begin(), 0.0) / count;
  Reals profile(ranks.size(), 0);
  double sum = 0;
  for (std::size_t cut = 1; cut < ranks.size() && variance > 0; ++cut) {
    sum += ranks[cut - 1];
    const auto before = static_cast<double>(cut);
    profile[cut] = std::abs(sum) / std::sqrt(variance * before * (count - before) / count);
  }
  return profile;
}

/// Slow nights come in runs, so n of them weigh less than n independent ones: the variance of a sum grows by
/// (1 + r) / (1 - r), with r the correlation of neighbouring residuals, less its own standard error.
double variance_inflation(Reals ranks, std::size_t cut) {
  for (const std::span<double> side : {std::span(ranks).first(cut), std::span(ranks).subspan(cut)}) {
    const double mean = std::accumulate(side.begin(), side.end(), 0.0) / static_cast<double>(side.size());
    for (double& rank : side) rank -= mean;
  }
  const double squares = std::inner_product(ranks.begin(), ranks.end(), ranks.begin(), 0.0);
  if (squares == 0) return 1;
  const double products = std::inner_product(ranks.begin() + 1, ranks.end(), ranks.begin(), 0.0);
  const double correlation =
      std::max(0.0, products / squares - 1 / std::sqrt(static_cast<double>(ranks.size())));
  return (1 + correlation) / (1 - correlation);
}

/// Ranks cannot tell a huge step from a slight one, so between short levels they prove nothing. There, a gap
/// between the two sides' 10-90% ranges that is wider than either range does.
bool are_far_apart(Logs before, Logs after) {
  const auto range_of = [](Logs logs) {
    const Reals ordered = sorted(logs);
    return std::pair{ordered[ordered.size() / 10], ordered[ordered.size() - 1 - ordered.size() / 10]};
  };
  const auto [low_before, high_before] = range_of(before);
  const auto [low_after, high_after] = range_of(after);
  const double gap = std::max(low_after - high_before, low_before - high_after);
  return gap > std::max(high_before - low_before, high_after - low_after);
}

/// Noise alone passes this in under 1% of series. A short window is one of many tried, and must show more.
double least_z_squared(std::size_t window, std::size_t series) {
  constexpr double least_z = 3.6;
  return least_z * least_z + 4 * std::log(static_cast<double>(series) / static_cast<double>(window));
}

/// Tests [begin, end) at `cut`, or, without one, at its best cut.
Split test_split(Logs logs, std::size_t begin, std::size_t end, std::optional<std::size_t> cut = {}) {
  const Logs window = logs.subspan(begin, end - begin);
  const Reals ranks = centred_ranks(window);
  const Reals profile = rank_sum_profile(ranks);
  const auto best = std::max_element(profile.begin() + shortest_level, profile.end() - shortest_level + 1);
  const std::size_t count_before = cut ? *cut - begin : static_cast<std::size_t>(best - profile.begin());
  const Logs before = window.first(count_before);
  const Logs after = window.subspan(count_before);
  const double z = profile[count_before];
  const bool is_real =
      z * z > least_z_squared(window.size(), logs.size()) * variance_inflation(ranks, count_before) ||
      are_far_apart(before, after);
  return {begin, begin + count_before, end, z,
          is_real && std::abs(median_shift(before, after)) > smallest_step};
}

/// Seeded binary segmentation: overlapping windows of every scale, so that each change is alone in one of
/// them. The strongest split stands, and rules out the other windows that hold it.
std::set<std::size_t> candidate_cuts(Logs logs) {
  std::vector<Split> splits;
  for (std::size_t length = logs.size(); length >= 2 * shortest_level; length = length * 2 / 3) {
    const std::size_t slack = logs.size() - length;
    const std::size_t moves = (2 * slack + length - 1) / length;
    for (std::size_t move = 0; move <= moves; ++move) {
      const std::size_t begin = moves == 0 ? 0 : move * slack / moves;
      const Split split = test_split(logs, begin, begin + length);
      if (split.is_change) splits.push_back(split);
    }
  }
  std::ranges::stable_sort(splits, std::greater{}, &Split::z);
  std::set<std::size_t> cuts{0, logs.size()};
  for (const Split& split : splits) {
    if (*cuts.upper_bound(split.begin) >= split.end) cuts.insert(split.cut);
  }
  return cuts;
}

/// Tests each cut between its neighbours, and drops the weakest that fails until all pass.
std::vector<Split> confirmed_splits(Logs logs, const std::set<std::size_t>& candidates) {
  const std::vector<std::size_t> cuts(candidates.begin(), candidates.end());
  std::vector<Split> splits;
  for (std::size_t i = 1; i + 1 < cuts.size(); ++i) {
    splits.push_back(test_split(logs, cuts[i - 1], cuts[i + 1], cuts[i]));
  }
  while (true) {
    const auto weakest = std::ranges::min_element(
        splits, {}, [](const Split& split) { return std::pair{split.is_change, split.z}; });
    if (weakest == splits.end() || weakest->is_change) return splits;
    const Split dropped = *weakest;
    const auto next = splits.erase(weakest);
    if (next != splits.end()) *next = test_split(logs, dropped.begin, next->end, next->cut);
    if (next != splits.begin()) next[-1] = test_split(logs, next[-1].begin, dropped.end, next[-1].cut);
  }
}

/// The rank statistic leans towards the middle of its window. This is the median of the cut's likelihood
/// under two levels with Laplace noise, which a noisy step moves less than it does the likeliest cut.
std::size_t sharpened_cut(Logs logs, const Split& split) {
  const double before = median(logs.subspan(split.begin, split.cut - split.begin));
  const double after = median(logs.subspan(split.cut, split.end - split.cut));
  const std::size_t first = split.begin + shortest_level;
  double deviation = 0;
  for (std::size_t index = split.begin; index < split.end; ++index) {
    deviation += std::abs(logs[index] - (index < first ? before : after));
  }
  Reals deviations{deviation};  // with the cut at first, first + 1, ...
  for (std::size_t index = first; index < split.end - shortest_level; ++index) {
    deviations.push_back(deviations.back() + std::abs(logs[index] - before) - std::abs(logs[index] - after));
  }
  const double least = std::ranges::min(deviations);
  const double noise = std::max(least / static_cast<double>(split.end - split.begin), 1e-9);
  Reals mass;
  for (double sum = 0; const double own : deviations) mass.push_back(sum += std::exp((least - own) / noise));
  return first + static_cast<std::size_t>(std::ranges::lower_bound(mass, mass.back() / 2) - mass.begin());
}

}  // namespace

std::vector<LevelChange> find_level_changes(const Reals& values) {
  Reals logs;
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (is_absent(values[index])) continue;
    logs.push_back(std::log(values[index]));
    indices.push_back(index);
  }
  std::vector<std::size_t> cuts{0};
  for (Split split : confirmed_splits(logs, candidate_cuts(logs))) {
    split.begin = cuts.back();
    cuts.push_back(sharpened_cut(logs, split));
  }
  cuts.push_back(logs.size());

  std::vector<LevelChange> changes;
  for (std::size_t i = 1; i + 1 < cuts.size(); ++i) {
    const Logs before = Logs(logs).subspan(cuts[i - 1], cuts[i] - cuts[i - 1]);
    const Logs after = Logs(logs).subspan(cuts[i], cuts[i + 1] - cuts[i]);
    changes.push_back({indices[cuts[i]], 100 * std::expm1(median_shift(before, after)),
                       std::exp(median(before)), std::exp(median(after))});
  }
  return changes;
}

}  // namespace headroom
