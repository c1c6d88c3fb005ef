#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace headroom {

/// Many sums, of which few are in use at a time.
class SparseSums {
 public:
  explicit SparseSums(std::size_t count) : sums_(count) {}

  void add(std::uint32_t index, double amount) {
    if (sums_[index] == 0) used_.push_back(index);
    sums_[index] += amount;
  }
  /// Calls `visit(index, sum)` for each sum that is not 0, and clears it.
  void drain(const auto& visit) {
    for (const std::uint32_t index : used_) {
      if (sums_[index] != 0) visit(index, std::exchange(sums_[index], 0));
    }
    used_.clear();
  }

 private:
  std::vector<double> sums_;
  std::vector<std::uint32_t> used_;
};

}  // namespace headroom
