#include "analysis/model/time_windows.hpp"

#include <algorithm>
#include <utility>

namespace headroom {

TimeWindows::TimeWindows(std::vector<TimeSpan> spans) {
  std::ranges::sort(spans, {}, &TimeSpan::begin_ns);
  for (const TimeSpan& span : spans) {
    if (span.length_ns() == 0) continue;
    if (spans_.empty() || spans_.back().end_ns < span.begin_ns) spans_.push_back(span);
    spans_.back().cover(span);
  }
  for (const TimeSpan& span : spans_) ns_before_.push_back(ns_before_.back() + span.length_ns());
}

std::size_t TimeWindows::spans_before(std::uint64_t time_ns) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(spans_, time_ns, {}, &TimeSpan::end_ns) -
                                  spans_.begin());
}

bool TimeWindows::contains(std::uint64_t time_ns) const {
  const std::size_t index = spans_before(time_ns);
  return index < spans_.size() && spans_[index].begin_ns <= time_ns;
}

std::uint64_t TimeWindows::overlap_ns(const TimeSpan& span) const {
  const auto ns_until = [this](std::uint64_t time_ns) {
    const std::size_t index = spans_before(time_ns);
    return ns_before_[index] +
           (index < spans_.size() ? TimeSpan{spans_[index].begin_ns, time_ns}.length_ns() : 0);
  };
  return span.is_empty() ? 0 : ns_until(span.end_ns) - ns_until(span.begin_ns);
}

TimeWindows TimeWindows::complement() const {
  std::vector<TimeSpan> gaps{{0, UINT64_MAX}};
  for (const TimeSpan& span : spans_) {
    gaps.back().end_ns = span.begin_ns;
    gaps.push_back({span.end_ns, UINT64_MAX});
  }
  return TimeWindows(std::move(gaps));
}

TimeWindows TimeWindows::intersection(const TimeWindows& other) const {
  std::vector<TimeSpan> gaps = complement().spans_;
  const TimeWindows others = other.complement();
  gaps.insert(gaps.end(), others.spans_.begin(), others.spans_.end());
  return TimeWindows(std::move(gaps)).complement();
}

}  // namespace headroom
