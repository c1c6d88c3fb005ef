#include "analysis/model/time_series.hpp"

#include <algorithm>

namespace headroom {

unsigned TimeSeries::bin_bits_for(const TimeSpan& span, std::size_t most_bins) {
  unsigned bits = 20;
  while (!span.is_empty() && (span.end_ns >> bits) - (span.begin_ns >> bits) >= most_bins) ++bits;
  return bits;
}

TimeSeries::TimeSeries(const TimeSpan& span, unsigned bin_bits)
    : bin_bits_(bin_bits),
      first_bin_(span.begin_ns >> bin_bits),
      ns_(span.is_empty() ? 0 : (span.end_ns >> bin_bits) - first_bin_ + 1) {}

TimeSpan TimeSeries::span() const {
  return is_empty() ? TimeSpan{}
                    : TimeSpan{first_bin_ << bin_bits_, ((first_bin_ + ns_.size()) << bin_bits_) - 1};
}

std::uint64_t TimeSeries::ns_in_bin(std::uint64_t bin) const {
  return bin - first_bin_ < ns_.size() ? ns_[bin - first_bin_] : 0;
}

void TimeSeries::add(std::uint64_t begin_ns, std::uint64_t end_ns, double share) {
  for (begin_ns = std::max(begin_ns, first_bin_ << bin_bits_); begin_ns < end_ns;) {
    const std::uint64_t bin = begin_ns >> bin_bits_;
    if (bin - first_bin_ >= ns_.size()) return;
    const std::uint64_t length_ns = std::min(end_ns - begin_ns, ((bin + 1) << bin_bits_) - begin_ns);
    ns_[bin - first_bin_] += static_cast<std::uint64_t>(share * static_cast<double>(length_ns));
    begin_ns += length_ns;
  }
}

void TimeSeries::add_bins_of(const TimeSeries& finer) {
  for (std::size_t index = 0; index < finer.ns_.size(); ++index)
    ns_[((finer.first_bin_ + index) >> (bin_bits_ - finer.bin_bits_)) - first_bin_] += finer.ns_[index];
}

void TimeSeries::merge(const TimeSeries& other, std::size_t most_bins) {
  if (other.is_empty()) return;
  TimeSpan both = span();
  both.cover(other.span());
  TimeSeries sum(both, std::max({bin_bits_, other.bin_bits_, bin_bits_for(both, most_bins)}));
  sum.add_bins_of(*this);
  sum.add_bins_of(other);
  *this = std::move(sum);
}

TimeSeries TimeSeries::widened(unsigned bin_bits) const {
  TimeSeries wide(span(), std::max(bin_bits, bin_bits_));
  wide.add_bins_of(*this);
  return wide;
}

}  // namespace headroom
