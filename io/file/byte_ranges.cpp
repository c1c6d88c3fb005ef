#include "io/file/byte_ranges.hpp"

#include <algorithm>

namespace headroom {
namespace {

/// Less is read sooner than it is handed over.
constexpr std::uint64_t least_shared_bytes = 256 << 10;
/// Each round ends with an all-to-all, which must not outweigh it.
constexpr std::uint64_t shortest_round_bytes = round_bytes / 8;

double seconds_for(std::uint64_t bytes, const ByteRange& range) {
  return static_cast<double>(bytes) / range.bytes_per_s;
}

/// So that both finish together.
void take_end(ByteRange& taker, ByteRange& giver) {
  const double share = taker.bytes_per_s / (taker.bytes_per_s + giver.bytes_per_s);
  const auto bytes = static_cast<std::uint64_t>(share * static_cast<double>(giver.bytes_left() - 1));
  taker.end = giver.end;
  taker.begin = taker.next = giver.end -= bytes;
}

}  // namespace

std::vector<ByteRange> first_ranges(std::uint64_t begin, std::uint64_t end, int rank_count) {
  std::vector<ByteRange> ranges(static_cast<std::size_t>(rank_count));
  const std::uint64_t bytes = (end - begin) / ranges.size() + 1;
  for (ByteRange& range : ranges) {
    range.begin = range.next = begin;
    range.end = begin = std::min(begin + bytes, end);
  }
  return ranges;
}

std::optional<double> plan_round(std::vector<ByteRange>& ranges) {
  for (ByteRange& taker : ranges) {
    if (taker.bytes_left() > 0) continue;
    ByteRange& slowest = *std::ranges::max_element(
        ranges, {}, [](const ByteRange& range) { return seconds_for(range.bytes_left(), range); });
    if (slowest.bytes_left() < least_shared_bytes) break;
    take_end(taker, slowest);
  }
  std::optional<double> duration_s;
  for (const ByteRange& range : ranges) {
    if (range.bytes_left() == 0) continue;
    const double seconds =
        seconds_for(std::clamp(range.bytes_left(), shortest_round_bytes, round_bytes), range);
    duration_s = std::min(seconds, duration_s.value_or(seconds));
  }
  return duration_s;
}

}  // namespace headroom
