#include "stages/reading_plan.hpp"

#include <algorithm>

namespace headroom {
namespace {

/// Less is read sooner than it is handed over.
constexpr std::uint64_t least_shared_bytes = 256 << 10;
/// Each round ends with an all-to-all, which must not outweigh it.
constexpr std::uint64_t shortest_round_bytes = round_bytes / 8;

double seconds_for(std::uint64_t bytes, const Stretch& stretch) {
  return static_cast<double>(bytes) / stretch.bytes_per_s;
}

/// So that both finish together.
void take_end(Stretch& taker, Stretch& giver) {
  const double share = taker.bytes_per_s / (taker.bytes_per_s + giver.bytes_per_s);
  const auto bytes = static_cast<std::uint64_t>(share * static_cast<double>(giver.bytes_left() - 1));
  taker.end = giver.end;
  taker.begin = taker.next = giver.end -= bytes;
}

}  // namespace

std::vector<Stretch> first_stretches(std::uint64_t begin, std::uint64_t end, int rank_count) {
  std::vector<Stretch> stretches(static_cast<std::size_t>(rank_count));
  const std::uint64_t bytes = (end - begin) / stretches.size() + 1;
  for (Stretch& stretch : stretches) {
    stretch.begin = stretch.next = begin;
    stretch.end = begin = std::min(begin + bytes, end);
  }
  return stretches;
}

std::optional<double> plan_round(std::vector<Stretch>& stretches) {
  for (Stretch& taker : stretches) {
    if (taker.bytes_left() > 0) continue;
    Stretch& slowest = *std::ranges::max_element(
        stretches, {}, [](const Stretch& stretch) { return seconds_for(stretch.bytes_left(), stretch); });
    if (slowest.bytes_left() < least_shared_bytes) break;
    take_end(taker, slowest);
  }
  std::optional<double> duration_s;
  for (const Stretch& stretch : stretches) {
    if (stretch.bytes_left() == 0) continue;
    const double seconds =
        seconds_for(std::clamp(stretch.bytes_left(), shortest_round_bytes, round_bytes), stretch);
    duration_s = std::min(seconds, duration_s.value_or(seconds));
  }
  return duration_s;
}

}  // namespace headroom
