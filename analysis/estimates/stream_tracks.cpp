#include "analysis/estimates/stream_tracks.hpp"

#include <algorithm>

#include "analysis/statistics/robust.hpp"

namespace headroom::estimates {
namespace {

constexpr std::size_t fewest_advances = 5;

}  // namespace

std::vector<AddressRange> covered_ranges(const Track& track, double least_bytes) {
  std::vector<std::uint64_t> addresses;
  for (const auto& [sample, address] : track) addresses.push_back(address);
  std::ranges::sort(addresses);
  Reals gaps;
  for (std::size_t index = 1; index < addresses.size(); ++index) {
    if (addresses[index] > addresses[index - 1])
      gaps.push_back(static_cast<double>(addresses[index] - addresses[index - 1]));
  }
  std::ranges::sort(gaps);
  // With very few samples, any gap may be an ordinary one, short of the distance between heap and stack.
  constexpr double widest_gap_bytes = 1L << 34;
  const double usual_gap = gaps.size() < 3 ? widest_gap_bytes : 20 * gaps[(gaps.size() - 1) * 2 / 3];
  const double widest_gap = std::min(std::max({usual_gap, least_bytes, 4096.0}), widest_gap_bytes);

  std::vector<AddressRange> ranges;
  for (std::size_t first = 0, next = 1; first < addresses.size(); ++next) {
    if (next < addresses.size() && static_cast<double>(addresses[next] - addresses[next - 1]) <= widest_gap)
      continue;
    // n points drawn evenly from a range span (n - 1) / (n + 1) of it.
    const auto points = static_cast<double>(next - first);
    const auto span = static_cast<double>(addresses[next - 1] - addresses[first]);
    const double size = std::max(points > 1 ? span * (points + 1) / (points - 1) : 0, least_bytes);
    const auto margin = static_cast<std::uint64_t>(std::min((size - span) / 2, 0x1p48)) + 1;
    ranges.push_back({addresses[first] - std::min(addresses[first], margin),
                      std::min(addresses[next - 1], UINT64_MAX - margin) + margin});
    first = next;
  }
  return ranges;
}

double jump_region_bytes(const Track& track, const Track& position, double extent_bytes) {
  std::map<std::uint64_t, double> by_position;
  for (const auto& [sample, address] : track) {
    if (position.contains(sample)) by_position[position.at(sample)] = static_cast<double>(address);
  }
  constexpr std::size_t fewest_points = 8;
  if (by_position.size() < fewest_points) return absent;
  Reals jumps;
  for (auto next = std::next(by_position.begin()); next != by_position.end(); ++next)
    jumps.push_back(std::abs(next->second - std::prev(next)->second));
  // The median distance between two random points of a region is 0.29 of its size.
  const double jump = median(jumps);
  const double in_order = extent_bytes / static_cast<double>(by_position.size());
  return jump < 1.5 * in_order ? 0 : std::min(jump / 0.29, extent_bytes);
}

std::optional<std::int64_t> steady_distance(const Track& from, const Track& to) {
  std::vector<std::int64_t> distances;
  for (const auto& [sample, address] : from) {
    if (const auto other = to.find(sample); other != to.end())
      distances.push_back(static_cast<std::int64_t>(other->second - address));
  }
  if (distances.empty()) return std::nullopt;
  std::ranges::sort(distances);
  const std::int64_t middle = distances[distances.size() / 2];
  return 2 * std::ranges::equal_range(distances, middle).size() > distances.size() ? std::optional(middle)
                                                                                   : std::nullopt;
}

double steady_rate(std::span<const Advance> advances) {
  Reals rates;
  for (const Advance& advance : advances) rates.push_back(advance.strides / advance.interval_ns);
  const double middle = median(rates);
  const auto close =
      std::ranges::count_if(rates, [&](double rate) { return std::abs(rate - middle) < 0.25 * middle; });
  return rates.size() >= fewest_advances && 2 * static_cast<std::size_t>(close) > rates.size() ? middle
                                                                                               : absent;
}

double confirmed_rate(std::span<const Advance> advances, double lap) {
  const auto rate_of = [&](const Advance& advance) {
    return (advance.strides + (advance.strides < 0 ? lap : 0)) / advance.interval_ns;
  };
  Reals best;
  for (const Advance& candidate : advances) {
    const double rate = rate_of(candidate);
    Reals agreeing;
    std::size_t telling = 0;
    for (const Advance& advance : advances) {
      if (!(rate * advance.interval_ns < 0.8 * lap)) continue;
      ++telling;
      if (std::abs(rate_of(advance) - rate) < 0.2 * rate) agreeing.push_back(rate_of(advance));
    }
    if (4 * agreeing.size() >= 3 * telling && agreeing.size() > best.size()) best = std::move(agreeing);
  }
  return best.size() >= fewest_advances ? median(best) : absent;
}

}  // namespace headroom::estimates
