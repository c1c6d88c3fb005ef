#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// Ranks read one file in rounds that last equally long for all, so that none waits for a slower core or a
// denser part. Each reads on in a range of its own; one that is through takes the end of another's.

namespace headroom {

/// Bytes that one rank reads without a gap. Ranges never overlap, so `begin` gives their order in the
/// file.
struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t next = 0;  ///< the first byte not read yet
  std::uint64_t end = 0;
  double bytes_per_s = 1e9;  ///< of its rank, in the last round

  std::uint64_t bytes_left() const { return next < end ? end - next : 0; }
};

/// A round's records wait in their reader's memory, so it is planned for at most so much of the file.
constexpr std::uint64_t round_bytes = 128 << 20;

/// An equal part of [begin, end) for each rank.
std::vector<ByteRange> first_ranges(std::uint64_t begin, std::uint64_t end, int rank_count);

/// Gives new ranges to the ranks that are through. Returns how many seconds the next round lasts, or
/// nothing if all is read. Every rank computes the same plan.
std::optional<double> plan_round(std::vector<ByteRange>& ranges);

}  // namespace headroom
