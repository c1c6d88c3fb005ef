#include "analysis/regression/onset.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

/// How far each night with a value lies from the last night's reference, towards that night's side.
struct Shifts {
  explicit Shifts(std::span<const Judgement> judgements) {
    const Judgement& last = judgements.back();
    const double side = last.cost < last.reference_cost ? -1 : 1;
    for (std::size_t index = 0; index < judgements.size(); ++index) {
      if (!judgements[index].has_value()) continue;
      indices.push_back(index);
      values.push_back(side * (judgements[index].cost - last.reference_cost));
    }
  }

  /// The median of up to `count` nights.
  double median_from(std::size_t first, std::size_t count) const {
    return median(std::span(values).subspan(first, std::min(count, values.size() - first)));
  }

  Indices indices;
  Reals values;
};

/// A drift has no first night. It lies between the last one at the old level and the one that it was noticed
/// in.
Onset drift_onset(std::span<const Judgement> judgements, const Shifts& shifts) {
  std::size_t bad = shifts.values.size() - 1;
  while (bad > 1 && judgements[shifts.indices[bad - 1]].is_drift) --bad;
  const double near_enough = shifts.values[bad] / 20;
  std::size_t good = bad - 1;
  while (good > 0 && shifts.median_from(good - std::min<std::size_t>(good, 2), 5) > near_enough) --good;
  return {shifts.indices[good], shifts.indices[bad], true};
}

/// Noise may have made the night or two before a step a little slow, and they are not its beginning.
Onset step_onset(std::span<const Judgement> judgements, const Shifts& shifts) {
  const std::size_t count = shifts.values.size();
  const std::size_t first = count - std::clamp<std::size_t>(judgements.back().streak, 1, count - 1);
  std::size_t bad = first;
  while (bad + 1 < count && bad - first + 1 < Gate::nights_to_confirm &&
         shifts.values[bad] < shifts.median_from(bad + 1, Gate::nights_to_confirm) / 3)
    ++bad;
  return {shifts.indices[bad - 1], shifts.indices[bad], false};
}

}  // namespace

std::string Onset::sentence(const std::string& good, const std::string& bad) const {
  return fmt::format("It {} between {} and {}.", is_drift ? "built up" : "began", good, bad);
}

Onset onset_of(std::span<const Judgement> judgements) {
  const Shifts shifts(judgements);
  return judgements.back().is_drift ? drift_onset(judgements, shifts) : step_onset(judgements, shifts);
}

}  // namespace headroom
