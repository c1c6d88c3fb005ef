#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace headroom {

/// The upper edges of the bins of every histogram of durations, in ns: ten a decade (the R10 series), from
/// 100 ns to 8 million s. They are part of the recording format. The frame rates 40/s and 100/s are edges.
inline constexpr auto duration_edges_ns = [] {
  constexpr std::array<std::uint64_t, 10> decade{100, 125, 160, 200, 250, 320, 400, 500, 630, 800};
  std::array<std::uint64_t, 14 * decade.size()> edges{};
  for (std::size_t bin = 0; bin < edges.size(); ++bin)
    edges[bin] = bin < decade.size() ? decade[bin] : 10 * edges[bin - decade.size()];
  return edges;
}();

/// A bin includes its upper edge.
constexpr unsigned duration_bin(std::uint64_t duration_ns) {
  return static_cast<unsigned>(
      std::lower_bound(duration_edges_ns.begin(), duration_edges_ns.end() - 1, duration_ns) -
      duration_edges_ns.begin());
}

/// A summary of some durations.
struct Durations {
  std::uint64_t count = 0;
  std::uint64_t sum_ns = 0;
  std::uint64_t shortest_ns = 0;
  std::uint64_t longest_ns = 0;

  static constexpr Durations of_one(std::uint64_t ns) { return {1, ns, ns, ns}; }

  constexpr Durations& operator+=(const Durations& other) {
    if (other.count == 0) return *this;
    shortest_ns = count == 0 ? other.shortest_ns : std::min(shortest_ns, other.shortest_ns);
    longest_ns = std::max(longest_ns, other.longest_ns);
    count += other.count;
    sum_ns += other.sum_ns;
    return *this;
  }
  void serialize(auto& archive) { archive(count, sum_ns, shortest_ns, longest_ns); }
};

}  // namespace headroom
