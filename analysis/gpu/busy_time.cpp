#include "analysis/gpu/busy_time.hpp"

#include <algorithm>
#include <utility>

namespace headroom {

void BusyTime::add(const std::vector<Stretch>& stretches) {
  std::vector<Stretch> all = std::exchange(stretches_, {});
  all.insert(all.end(), stretches.begin(), stretches.end());
  std::ranges::sort(all, {}, &Stretch::begin_ns);
  for (const Stretch& stretch : all) {
    if (stretches_.empty() || stretch.begin_ns > stretches_.back().end_ns) stretches_.push_back(stretch);
    stretches_.back().end_ns = std::max(stretches_.back().end_ns, stretch.end_ns);
  }
  stretches_.shrink_to_fit();
}

double BusyTime::seconds() const {
  std::int64_t busy_ns = 0;
  for (const Stretch& stretch : stretches_) busy_ns += stretch.end_ns - stretch.begin_ns;
  return static_cast<double>(busy_ns) / 1e9;
}

Reals BusyTime::shares(std::int64_t end_ns, std::size_t bins) const {
  Reals shares(bins);
  const auto in_bins = [&](std::int64_t time_ns) {
    return std::clamp(static_cast<double>(time_ns) / static_cast<double>(end_ns), 0.0, 1.0) *
           static_cast<double>(bins);
  };
  for (const Stretch& stretch : stretches_) {
    const double from = in_bins(stretch.begin_ns);
    const double to = in_bins(stretch.end_ns);
    for (auto bin = static_cast<std::size_t>(from); static_cast<double>(bin) < to; ++bin)
      shares[bin] += std::min(to, static_cast<double>(bin + 1)) - std::max(from, static_cast<double>(bin));
  }
  return shares;
}

}  // namespace headroom
