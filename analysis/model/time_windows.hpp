#pragma once

#include <cstdint>
#include <vector>

#include "analysis/model/samples.hpp"

namespace headroom {

/// A set of times. Each span holds its begin, but not its end.
class TimeWindows {
 public:
  /// The spans may overlap, and come in any order.
  explicit TimeWindows(std::vector<TimeSpan> spans = {});

  /// Sorted and apart.
  const std::vector<TimeSpan>& spans() const { return spans_; }
  bool contains(std::uint64_t time_ns) const;
  /// How much of `span` lies in the set.
  std::uint64_t overlap_ns(const TimeSpan& span) const;

  TimeWindows complement() const;
  TimeWindows intersection(const TimeWindows& other) const;

 private:
  /// The number of spans that end at this time or before.
  std::size_t spans_before(std::uint64_t time_ns) const;

  std::vector<TimeSpan> spans_;
  std::vector<std::uint64_t> ns_before_{0};  ///< the summed length of the first so many spans
};

}  // namespace headroom
