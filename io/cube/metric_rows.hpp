#pragma once

#include <cstdint>
#include <functional>

#include "analysis/base/table.hpp"
#include "io/cube/anchor.hpp"

// A metric's values are two members of the archive, in the byte order of the machine that wrote them:
//
//   .index   "CUBEX.INDEX", u32 1, u16 version, u8 kind; if that is 1: u32 n, and n positions of call nodes
//   .data    "CUBEX.DATA", and a row for each position, with a value for each location
//       or   "ZCUBEX.DATA", u64 m, m times (u64 plain offset, packed offset, packed size), and zlib streams

namespace headroom::cube {

/// Whether values of this type add up, as minima, maxima and histograms do not.
bool is_additive(const Metric& metric);

/// Calls `visit(node, values)` with the exclusive values by location, for each node that may have any. A
/// metric without members has none. Throws an InputError that names the member and the byte.
void for_each_row(const Archive& archive, const Anchor& anchor, const Metric& metric,
                  const std::function<void(std::uint32_t, const Reals&)>& visit);

}  // namespace headroom::cube
