#include "analysis/threads/activity.hpp"

#include <algorithm>

namespace headroom {

ActivityTracker::ActivityTracker(const Samples& samples, const NamedLocations& named,
                                 std::vector<SplitThread>& threads)
    : named_(named) {
  TimeSpan all;
  for (const SplitThread& thread : threads) all.cover(thread.summary.seen);
  effective_ = TimeSeries(all, TimeSeries::bin_bits_for(all, most_usage_bins));
  const unsigned bin_bits = TimeSeries::bin_bits_for(all, most_activity_bins);
  for (std::size_t index = 0; index < threads.size(); ++index) {
    auto& [summary, functions] = threads[index];
    if (functions.empty()) continue;
    Thread& thread = threads_[{samples.threads[index].pid, samples.threads[index].tid}] = {&summary.activity};
    for (const auto& [function, split] : functions) {
      thread.functions.push_back(function);
      thread.shares.push_back(split.activity_shares);
      for (std::size_t activity = 0; activity < summary.activity.size(); ++activity) {
        if (split.activity_shares[activity] > 0 && summary.activity[activity].is_empty())
          summary.activity[activity] = TimeSeries(summary.seen, bin_bits);
      }
    }
  }
}

void ActivityTracker::add(std::uint32_t pid, std::uint32_t tid, std::uint32_t leaf, std::uint64_t time_ns,
                          std::uint64_t period_ns) {
  const auto found = threads_.find({pid, tid});
  if (found == threads_.end() || leaf >= named_.places.size()) return;
  const Thread& thread = found->second;
  const auto function = std::ranges::lower_bound(thread.functions, named_.places[leaf].function);
  if (function == thread.functions.end()) return;
  const std::array<double, 3>& shares =
      thread.shares[static_cast<std::size_t>(function - thread.functions.begin())];
  const std::uint64_t begin_ns = time_ns - std::min(period_ns, time_ns);
  for (std::size_t activity = 0; activity < shares.size(); ++activity) {
    if (shares[activity] > 0) (*thread.activity)[activity].add(begin_ns, time_ns, shares[activity]);
  }
  effective_.add(begin_ns, time_ns, shares[static_cast<std::size_t>(Activity::work)]);
}

}  // namespace headroom
