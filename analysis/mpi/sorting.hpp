#pragma once

#include <algorithm>
#include <vector>

namespace headroom {

/// A stable sort by `key(item)` that takes little time for items that come in a few sorted runs.
template <class Item>
void merge_runs(std::vector<Item>& items, auto key) {
  const auto is_less = [&](const Item& left, const Item& right) { return key(left) < key(right); };
  std::vector<typename std::vector<Item>::iterator> bounds{items.begin()};
  while (bounds.back() != items.end())
    bounds.push_back(std::is_sorted_until(bounds.back(), items.end(), is_less));
  const std::size_t runs = bounds.size() - 1;
  for (std::size_t width = 1; width < runs; width *= 2) {
    for (std::size_t first = 0; first + width < runs; first += 2 * width)
      std::inplace_merge(bounds[first], bounds[first + width], bounds[std::min(first + 2 * width, runs)],
                         is_less);
  }
}

/// The first of the sorted `items` whose key is above `value`. It is found soonest near `hint`, which
/// becomes the result.
template <class Item>
std::size_t first_above(const std::vector<Item>& items, auto value, auto key, std::size_t& hint) {
  const auto is_above = [&](std::size_t index) { return value < key(items[index]); };
  std::size_t low = std::min(hint, items.size());
  std::size_t high = low;
  for (std::size_t step = 1; low > 0 && is_above(low - 1); step *= 2) {
    high = low - 1;
    low -= std::min(step, low);
  }
  for (std::size_t step = 1; high < items.size() && !is_above(high); step *= 2) {
    low = high + 1;
    high = std::min(high + step, items.size());
  }
  const Item* const first = items.data();
  return hint = static_cast<std::size_t>(std::ranges::upper_bound(first + low, first + high, value, {}, key) -
                                         first);
}

}  // namespace headroom
