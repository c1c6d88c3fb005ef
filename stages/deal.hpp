#pragma once

#include <cstdint>
#include <vector>

namespace headroom {

/// The indices, ascending, of the items that `rank` takes when items of the given sizes are dealt out: the
/// largest first, each to the rank with the least so far. Every rank computes the same deal.
std::vector<std::size_t> share_of_rank(const std::vector<std::uint64_t>& sizes, int rank, int rank_count);

}  // namespace headroom
