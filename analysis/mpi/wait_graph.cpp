#include "analysis/mpi/wait_graph.hpp"

#include <ranges>

#include "analysis/mpi/sorting.hpp"

namespace headroom {

WaitGraph::WaitGraph(const std::vector<std::uint32_t>& wait_counts) {
  for (const std::uint32_t count : wait_counts)
    first_of_location_.push_back(first_of_location_.back() + count);
  links_.resize(first_of_location_.back());
}

void WaitGraph::add(const WaitLink& link) { links_[first_of_location_[link.location] + link.index] = link; }

std::vector<PassedCost> WaitGraph::passed_costs() const {
  // A wait ends before any that it causes, so from the last to the first each has its whole cost in time.
  std::vector<std::pair<TraceTime, std::size_t>> passing;
  for (std::size_t index = 0; index < links_.size(); ++index) {
    const WaitLink& link = links_[index];
    if (link.first_inside < link.end_inside && link.delay > 0)
      passing.emplace_back(std::min(link.cause_enter, link.leave), index);
  }
  merge_runs(passing, [](const auto& entry) { return entry.first; });
  std::vector<double> costs(links_.size());
  for (const auto& [time, index] : std::views::reverse(passing)) {
    const WaitLink& link = links_[index];
    const double factor = link.share + costs[index] / link.delay;
    const std::size_t first = first_of_location_[link.cause];
    for (std::size_t inside = first + link.first_inside; inside < first + link.end_inside; ++inside)
      costs[inside] += factor * as_real(links_[inside].length);
  }
  std::vector<PassedCost> passed;
  for (std::size_t index = 0; index < links_.size(); ++index) {
    if (costs[index] > 0) passed.push_back({links_[index].location, links_[index].index, costs[index]});
  }
  return passed;
}

std::vector<PathStretch> WaitGraph::critical_path(ObjectIndex location, TraceTime end,
                                                  const std::vector<TraceTime>& starts) const {
  // No wait is passed twice, so the walk ends even if times contradict each other.
  std::vector<std::size_t> unpassed(first_of_location_.begin() + 1, first_of_location_.end());
  std::vector<PathStretch> path;
  while (true) {
    std::size_t& count = unpassed[location];
    while (count > first_of_location_[location] && links_[count - 1].leave > end) --count;
    if (count == first_of_location_[location]) break;
    const WaitLink& link = links_[--count];
    path.push_back({location, {link.enter, end}});
    location = link.cause;
    end = std::min(link.cause_enter, link.leave);
  }
  path.push_back({location, {starts[location], end}});
  return path;
}

}  // namespace headroom
