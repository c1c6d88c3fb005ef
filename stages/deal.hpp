#pragma once

#include <cstdint>
#include <vector>

namespace headroom {

/// The rank that takes each item when items of the given sizes are dealt out: the largest first, each to the
/// rank with the least so far. Every rank computes the same deal.
std::vector<int> deal(const std::vector<std::uint64_t>& sizes, int rank_count);

/// The indices, ascending, of the items that deal() gives to `rank`.
std::vector<std::size_t> share_of_rank(const std::vector<std::uint64_t>& sizes, int rank, int rank_count);

}  // namespace headroom
