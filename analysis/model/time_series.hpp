#pragma once

#include <cstdint>
#include <vector>

#include "analysis/model/samples.hpp"

namespace headroom {

/// Nanoseconds of some activity in consecutive bins of a clock. A bin is a power of two of nanoseconds wide
/// and starts at a multiple of that, so that series can be widened and added exactly, in any order.
class TimeSeries {
 public:
  /// The narrowest bins, of about a millisecond or more, of which `span` takes at most `most_bins`.
  static unsigned bin_bits_for(const TimeSpan& span, std::size_t most_bins);

  TimeSeries() = default;
  TimeSeries(const TimeSpan& span, unsigned bin_bits);

  bool is_empty() const { return ns_.empty(); }
  unsigned bin_bits() const { return bin_bits_; }
  TimeSpan span() const;
  /// Of the bin with this number, counted from the clock's zero; 0 outside the series.
  std::uint64_t ns_in_bin(std::uint64_t bin) const;

  /// Adds `share` of the part of [begin_ns, end_ns) that lies in the series.
  void add(std::uint64_t begin_ns, std::uint64_t end_ns, double share);
  /// Adds another series, widening the bins of both until there are at most `most_bins`.
  void merge(const TimeSeries& other, std::size_t most_bins);
  /// With bins at least as wide as they are.
  TimeSeries widened(unsigned bin_bits) const;

  void serialize(auto& archive) { archive(bin_bits_, first_bin_, ns_); }

 private:
  void add_bins_of(const TimeSeries& finer);

  unsigned bin_bits_ = 0;
  std::uint64_t first_bin_ = 0;
  std::vector<std::uint64_t> ns_;
};

}  // namespace headroom
