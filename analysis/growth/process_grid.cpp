#include "analysis/growth/process_grid.hpp"

#include <algorithm>
#include <functional>

namespace headroom {
namespace {

double neighbours_along(std::int64_t ranks, GridEnds ends) {
  const double others = as_real(ranks - 1);
  if (ends == GridEnds::open) return 2 * others / as_real(ranks);
  if (ends == GridEnds::distinct) return std::min(others, 2.0);
  return ends == GridEnds::always || others > 0 ? 2 : 0;
}

double side_along(std::int64_t ranks, PartSize size) {
  return size == PartSize::fixed ? 1 : 1 / as_real(ranks);
}

struct GridTraffic {
  double all_bytes = 0, neighbour_bytes = 0, wrapped_bytes = 0;
};

/// Ranks are numbered along the first axis first. Neighbours may be diagonal.
GridTraffic traffic_on(const Integers& grid, const std::vector<MpiPairRow>& pairs) {
  GridTraffic traffic;
  for (const MpiPairRow& pair : pairs) {
    if (pair.sender == pair.receiver) continue;
    bool is_near = true;
    bool wraps = false;
    for (std::int64_t stride = 1; const std::int64_t ranks : grid) {
      const std::int64_t distance = std::abs(pair.sender / stride % ranks - pair.receiver / stride % ranks);
      is_near = is_near && (distance <= 1 || distance == ranks - 1);
      wraps = wraps || distance > 1;
      stride *= ranks;
    }
    traffic.all_bytes += as_real(pair.bytes);
    if (is_near) traffic.neighbour_bytes += as_real(pair.bytes);
    if (is_near && wraps) traffic.wrapped_bytes += as_real(pair.bytes);
  }
  return traffic;
}

}  // namespace

Integers balanced_grid(std::int64_t ranks, int dimensions) {
  Integers primes;
  for (std::int64_t prime = 2; prime * prime <= ranks; ++prime) {
    for (; ranks % prime == 0; ranks /= prime) primes.push_back(prime);
  }
  primes.push_back(ranks);
  std::ranges::sort(primes, std::greater{});
  Integers grid(static_cast<std::size_t>(dimensions), 1);
  for (const std::int64_t prime : primes) *std::ranges::min_element(grid) *= prime;
  std::ranges::sort(grid, std::greater{});
  return grid;
}

double face_area(const Integers& grid, std::size_t axis, GridEnds ends, PartSize size) {
  double area = neighbours_along(grid[axis], ends);
  for (std::size_t other = 0; other < grid.size(); ++other)
    area *= other == axis ? 1 : side_along(grid[other], size);
  return area;
}

double halo_volume(const Integers& grid, double width, GridEnds ends, PartSize size) {
  double faces = 0;
  double inner = 1;
  double outer = 1;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    faces += face_area(grid, axis, ends, size);
    inner *= side_along(grid[axis], size);
    outer *= side_along(grid[axis], size) + width * neighbours_along(grid[axis], ends);
  }
  return width > 0 ? (outer - inner) / width : faces;
}

GridShape grid_of_messages(const std::vector<MpiPairRow>& pairs, std::int64_t ranks) {
  constexpr double least_neighbour_share = 0.95;
  constexpr double least_wrapped_share = 0.005;
  for (int dimensions = 1; dimensions <= most_grid_dimensions; ++dimensions) {
    Integers grid = balanced_grid(ranks, dimensions);
    const bool can_wrap = grid.front() > 2;
    std::optional<bool> is_periodic;
    do {
      const GridTraffic traffic = traffic_on(grid, pairs);
      if (traffic.neighbour_bytes <= least_neighbour_share * traffic.all_bytes) continue;
      // An open grid may look periodic with its axes in another order, but not the other way round.
      is_periodic =
          is_periodic.value_or(true) && traffic.wrapped_bytes > least_wrapped_share * traffic.all_bytes;
    } while (std::ranges::prev_permutation(grid).found);
    if (is_periodic) return {dimensions, can_wrap ? is_periodic : std::nullopt};
  }
  return {};
}

}  // namespace headroom
