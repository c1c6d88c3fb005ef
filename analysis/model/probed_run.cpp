#include "analysis/model/probed_run.hpp"

#include <algorithm>
#include <iterator>

namespace headroom {
namespace {

void add_sums(auto& into, const auto& from) {
  for (const auto& [key, sums] : from) into[key] += sums;
}

}  // namespace

void ProbedRun::merge(ProbedRun&& other) {
  ranks.merge(other.ranks);
  add_sums(regions, other.regions);
  add_sums(barriers, other.barriers);
  add_sums(calls, other.calls);
  add_sums(files, other.files);
  resources.merge(other.resources);
  add_sums(tasks, other.tasks);
  for (const auto& [domain, by_bin] : other.frames) add_sums(frames[domain], by_bin);
  if (other.intervals.empty()) return;
  std::ranges::move(other.intervals, std::back_inserter(intervals));
  std::ranges::sort(intervals, std::greater{});
  intervals.resize(std::min(intervals.size(), most_intervals));
}

}  // namespace headroom
