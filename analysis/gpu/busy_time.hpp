#pragma once

#include <cstdint>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

/// The times at which at least one of some operations ran.
class BusyTime {
 public:
  struct Stretch {
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
  };

  /// In any order; they may overlap.
  void add(const std::vector<Stretch>& stretches);
  /// In order and apart.
  const std::vector<Stretch>& stretches() const { return stretches_; }
  double seconds() const;
  /// The busy share of each of `bins` equal parts of [0, end_ns).
  Reals shares(std::int64_t end_ns, std::size_t bins) const;

 private:
  std::vector<Stretch> stretches_;
};

}  // namespace headroom
