#pragma once

#include <span>

#include "analysis/estimates/loop_model.hpp"
#include "analysis/estimates/node_speeds.hpp"

namespace headroom::estimates {

/// What one iteration's data costs, however fast the core is.
struct Traffic {
  double streaming_ns = 0;
  double random_ns = 0;  ///< for accesses that no prefetcher foresees
  double working_set_bytes =
      absent;              ///< of the stream that costs most: all that is touched until it is reused
  double moved_bytes = 0;  ///< from beyond L1

  double ns() const { return streaming_ns + random_ns; }
};

/// How one loop goes through its data.
class DataSweep {
 public:
  /// `core_ns` is about an iteration's time with its data in L1. The model must outlive it.
  DataSweep(const LoopModel& model, double core_ns);

  /// Whether any stream's addresses were seen, or there is none.
  bool is_seen() const;
  /// The iterations until it starts over; absent if unknown.
  double iterations() const { return iterations_; }
  /// `other_bytes` are touched by other loops between two sweeps. For a sweep that was not seen, they are
  /// taken to be the working set.
  Traffic traffic(const NodeSpeeds& node, double other_bytes) const;

 private:
  struct Flow {
    const DataStream* stream = nullptr;
    double bytes = 0;       ///< of cache lines, new in each iteration
    double iterations = 0;  ///< until its data is used again
    double held_bytes = 0;  ///< of cache lines, in all
  };

  /// All that the loop touches in so many iterations.
  double footprint_bytes(double iterations) const;

  std::vector<Flow> flows_;
  double iterations_ = absent;
};

/// For each loop, the bytes that the others touch between two of its sweeps. Loops count as taking turns
/// where their spans of time overlap. `sweep_ns` is each loop's time for one sweep, or absent.
Reals bytes_between_sweeps(std::span<const LoopModel* const> loops, std::span<const double> sweep_ns);

}  // namespace headroom::estimates
