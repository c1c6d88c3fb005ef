#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/code/loop.hpp"
#include "analysis/estimates/body.hpp"
#include "analysis/estimates/dependences.hpp"
#include "analysis/estimates/sample_replay.hpp"
#include "analysis/estimates/trips.hpp"

// What a few sampled addresses say about the way in which a stream goes through memory.

namespace headroom::estimates {

/// By the number of the sample.
using AddressSeries = std::map<std::size_t, std::uint64_t>;

/// The arrays that the addresses were drawn from, each at least `least_bytes` long. A gap far wider than the
/// others lies between two arrays, or between a buffer and its replacement.
std::vector<AddressRange> covered_ranges(const AddressSeries& track, double least_bytes);

/// How far apart the addresses of an indirect stream are when `position`, a regular one, is at nearly the
/// same place: as the size of a region that random ones would fill. 0 if they are as close as the samples
/// allow; absent with too few.
double jump_region_bytes(const AddressSeries& track, const AddressSeries& position, double extent_bytes);

/// The distance in bytes from one stream to another, if it is the same in most samples that show both.
std::optional<std::int64_t> steady_distance(const AddressSeries& from, const AddressSeries& to);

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

inline constexpr double line_bytes = 64;

/// Accesses that lie close together and move together, and the memory that they were seen to cover.
struct DataStream {
  bool is_indirect = false;  ///< it has no steady stride
  bool is_written = false;
  double stride_bytes = absent;  ///< without its sign
  double touched_bytes = 0;      ///< by one iteration
  double touched_lines = 1;      ///< the same, if its stride skips lines
  double frequency = 0;          ///< the share of iterations that touch it

  std::vector<AddressRange> ranges;  ///< in one thread; sorted, and empty if it was never seen
  /// So many iterations earlier, another stream was at the same place.
  double follows_by = absent;
  /// The size of the region within which an indirect stream jumps about; 0 if it moves on in order.
  double jump_bytes = absent;
  /// The time in which it moves on by its stride, if it did so steadily from one sample to the next.
  double advance_ns = absent;
  bool is_advance_confirmed = false;  ///< by pairs of samples at many different intervals

  double extent_bytes() const;
  void serialize(auto& archive) {
    archive(is_indirect, is_written, stride_bytes, touched_bytes, touched_lines, frequency, ranges,
            follows_by, jump_bytes, advance_ns, is_advance_confirmed);
  }
};

/// How one instruction goes through its array.
struct AccessPattern {
  std::optional<std::int64_t> stride;  ///< in bytes
  bool is_dense = false;               ///< its stream touches every byte that it passes
  /// The share of instances whose first access is not at a multiple of the vector's size.
  double misaligned = 0.5;
};

struct LoopData {
  std::vector<DataStream> streams;
  ThreadKey thread = 0;                                  ///< whose addresses the ranges are
  std::map<const Instruction*, AccessPattern> patterns;  ///< of all accesses to arrays
  std::vector<MemoryDependence> dependences;
};

/// `covering` are the bodies of PathProfile::covering.
LoopData find_streams(const std::vector<Body>& covering, const PathProfile& paths,
                      std::span<const ReplayedSample> replays, const Trips& trips, unsigned vector_bytes);

/// Sorted and disjoint.
std::vector<AddressRange> merged(std::vector<AddressRange> ranges);
double size_of(std::span<const AddressRange> ranges);

}  // namespace headroom::estimates
