#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/code/loop.hpp"

// What a few sampled addresses say about the way in which a stream goes through memory.

namespace headroom::estimates {

/// By the number of the sample.
using Track = std::map<std::size_t, std::uint64_t>;

/// The arrays that the addresses were drawn from, each at least `least_bytes` long. A gap far wider than the
/// others lies between two arrays, or between a buffer and its replacement.
std::vector<AddressRange> covered_ranges(const Track& track, double least_bytes);

/// How far apart the addresses of an indirect stream are when `position`, a regular one, is at nearly the
/// same place: as the size of a region that random ones would fill. 0 if they are as close as the samples
/// allow; absent with too few.
double jump_region_bytes(const Track& track, const Track& position, double extent_bytes);

/// The distance in bytes from one stream to another, if it is the same in most samples that show both.
std::optional<std::int64_t> steady_distance(const Track& from, const Track& to);

/// How far a stream moved between two samples.
struct Advance {
  double strides = 0;
  double interval_ns = 0;
};

/// In strides a nanosecond: the median, if it is positive and most rates are close to it; else absent.
double steady_rate(std::span<const Advance> advances);

/// The rate that explains nearly all the advances over intervals too short for a whole lap, if there are
/// enough of them; else absent. `lap` is the number of strides after which the stream starts over.
double confirmed_rate(std::span<const Advance> advances, double lap);

}  // namespace headroom::estimates
