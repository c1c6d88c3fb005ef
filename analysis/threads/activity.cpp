#include "analysis/threads/activity.hpp"

#include <algorithm>

namespace headroom {

ActivityTracker::ActivityTracker(const Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                                 std::vector<SplitThread>& threads)
    : named_(named), contexts_(contexts), clock_offset_ns_(samples.clock_offset_ns) {
  TimeSpan all;
  for (const SplitThread& thread : threads) all.cover(thread.summary.seen);
  effective_ = TimeSeries(all, TimeSeries::bin_bits_for(all, most_usage_bins));
  bin_bits_ = TimeSeries::bin_bits_for(all, most_activity_bins);
  for (std::size_t index = 0; index < threads.size(); ++index) {
    ThreadSummary& summary = threads[index].summary;
    Thread& thread = threads_[{samples.threads[index].pid, samples.threads[index].tid}] = {&summary};
    for (const auto& [function, split] : threads[index].functions) {
      thread.functions.push_back(function);
      thread.shares.push_back(split.activity_shares);
      for (std::size_t activity = 0; activity < summary.activity.size() && samples.timeline; ++activity) {
        if (split.activity_shares[activity] > 0 && summary.activity[activity].is_empty())
          summary.activity[activity] = TimeSeries(summary.seen, bin_bits_);
      }
    }
  }
}

void ActivityTracker::add(const TimedSample& sample) {
  const auto found = threads_.find({sample.pid, sample.tid});
  if (found == threads_.end() || sample.leaf >= named_.places.size()) return;
  const Thread& thread = found->second;
  const auto function = std::ranges::lower_bound(thread.functions, named_.places[sample.leaf].function);
  if (function == thread.functions.end()) return;
  std::array<double, 3> shares = thread.shares[static_cast<std::size_t>(function - thread.functions.begin())];
  // One stand-in holds the system calls of MPI and of the program, which happen at different times.
  if (sample.callers != 0) {
    shares = {};
    shares[static_cast<std::size_t>(activity_of(contexts_.context_of(*function, sample.callers)))] = 1;
  }
  const std::uint64_t end_ns = sample.time_ns + clock_offset_ns_;
  const std::uint64_t begin_ns = end_ns - std::min(sample.period, end_ns);
  for (std::size_t activity = 0; activity < shares.size(); ++activity) {
    if (shares[activity] > 0) thread.summary->activity[activity].add(begin_ns, end_ns, shares[activity]);
  }
  effective_.add(begin_ns, end_ns, shares[static_cast<std::size_t>(Activity::work)]);
}

void ActivityTracker::add_blocked(const TimedSample& sample) {
  const auto found = threads_.find({sample.pid, sample.tid});
  if (found == threads_.end()) return;
  const TimeKind kind = contexts_.context_of(named_.places[sample.leaf].function, sample.callers).kind;
  if (!is_stall(kind) && kind != TimeKind::locks) return;
  ThreadSummary& thread = *found->second.summary;
  TimeSeries& series = is_stall(kind) ? thread.stalls : thread.lock_waits;
  if (series.is_empty()) series = TimeSeries(thread.seen, bin_bits_);
  const std::uint64_t end_ns = sample.time_ns + clock_offset_ns_;
  series.add(end_ns - std::min(sample.period, end_ns), end_ns, 1);
}

}  // namespace headroom
