#include "stages/deal.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace headroom {

std::vector<int> deal(const std::vector<std::uint64_t>& sizes, int rank_count) {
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
  for (std::size_t item = 0; const int taker : deal(sizes, rank_count)) {
    if (taker == rank) share.push_back(item);
    ++item;
  }
  return share;
}

}  // namespace headroom
