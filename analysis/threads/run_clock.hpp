#pragma once

#include <map>
#include <string>

#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// From the first start to the last exit of the ranks on each clock.
std::map<std::string, TimeSpan> spans_by_clock(const SampledRun& run);

/// Puts the clocks of a run's ranks on one axis of bins. Ranks on the wall clock are aligned as well as their
/// nodes' clocks are; those with only their node's own clock are taken to start together.
class RunClock {
 public:
  /// With at most about `most_bins`, none narrower than 2^`fewest_bin_bits` ns.
  RunClock(const SampledRun& run, std::size_t most_bins, unsigned fewest_bin_bits);
  RunClock(std::map<std::string, TimeSpan> spans, std::size_t most_bins, unsigned fewest_bin_bits);
  /// With bins of exactly this width.
  RunClock(std::map<std::string, TimeSpan> spans, unsigned bin_bits);

  unsigned bin_bits() const { return bin_bits_; }
  std::size_t bins() const { return bins_; }
  /// The number, on a rank's clock, of the run's bin 0.
  std::uint64_t first_bin(const std::string& clock) const { return spans_.at(clock).begin_ns >> bin_bits_; }
  /// Where a bin starts, from the start of the run; the first and the last bin are cut to the run.
  std::uint64_t edge_ns(std::size_t bin) const;
  double edge_s(std::size_t bin) const { return 1e-9 * static_cast<double>(edge_ns(bin)); }
  const std::map<std::string, TimeSpan>& spans() const { return spans_; }

 private:
  void count_bins();

  std::map<std::string, TimeSpan> spans_;
  TimeSpan longest_;
  unsigned bin_bits_;
  std::size_t bins_ = 0;
};

/// Whether the ranks on each clock share a moment, allowing two seconds between the wall clocks of nodes.
bool ranks_overlap_in_time(const SampledRun& run);

}  // namespace headroom
