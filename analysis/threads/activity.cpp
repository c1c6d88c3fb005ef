#include "analysis/threads/activity.hpp"

#include <algorithm>

namespace headroom {

ActivityShares::ActivityShares(const Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                               const std::vector<SplitThread>& threads)
    : samples_(samples), named_(named), contexts_(contexts), threads_(threads.size()) {
  for (std::size_t index = 0; index < threads.size(); ++index) {
    is_cut_ = is_cut_ || samples.threads[index].left_out_ns > 0;
    for (const auto& [function, split] : threads[index].functions) {
      threads_[index].functions.push_back(function);
      threads_[index].shares.push_back(split.activity_shares);
    }
  }
}

std::optional<std::size_t> ActivityShares::thread_of(const TimedSample& sample) {
  const std::vector<SampledThread>& threads = samples_.threads;
  const auto ids_of = [](const auto& thread) { return std::pair(thread.pid, thread.tid); };
  const auto is_last = [&] {
    return last_thread_ < threads.size() && ids_of(threads[last_thread_]) == ids_of(sample);
  };
  if (is_last()) return last_thread_;
  last_thread_ = static_cast<std::size_t>(std::ranges::lower_bound(threads, ids_of(sample), {}, ids_of) -
                                          threads.begin());
  return is_last() ? std::optional(last_thread_) : std::nullopt;
}

std::array<double, 3> ActivityShares::of(std::size_t thread, const TimedSample& sample) {
  const auto& [functions, shares] = threads_[thread];
  const auto function = std::ranges::lower_bound(functions, named_.places[sample.leaf].function);
  if (function == functions.end()) return {};
  // One stand-in holds the system calls of MPI and of the program, which happen at different times. The times
  // that are left out of a run were found from the stacks too.
  if (sample.callers == 0 || !(is_cut_ || is_in_kernel(named_.functions[*function].state)))
    return shares[static_cast<std::size_t>(function - functions.begin())];
  std::array<double, 3> by_stack{};
  by_stack[static_cast<std::size_t>(activity_of(contexts_.context_of(*function, sample.callers)))] = 1;
  return by_stack;
}

ActivityTracker::ActivityTracker(const Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                                 std::vector<SplitThread>& threads)
    : named_(named),
      contexts_(contexts),
      threads_(threads),
      shares_(samples, named, contexts, threads),
      clock_offset_ns_(samples.clock_offset_ns) {
  TimeSpan all;
  for (const SplitThread& thread : threads) all.cover(thread.summary.seen);
  effective_ = TimeSeries(all, TimeSeries::bin_bits_for(all, most_usage_bins));
  bin_bits_ = TimeSeries::bin_bits_for(all, most_activity_bins);
  for (SplitThread& thread : threads) {
    ThreadSummary& summary = thread.summary;
    for (const auto& [function, split] : thread.functions) {
      for (std::size_t activity = 0; activity < summary.activity.size() && samples.timeline; ++activity) {
        if (split.activity_shares[activity] > 0 && summary.activity[activity].is_empty())
          summary.activity[activity] = TimeSeries(summary.seen, bin_bits_);
      }
    }
  }
}

void ActivityTracker::add(const TimedSample& sample) {
  const std::optional<std::size_t> thread = shares_.thread_of(sample);
  if (!thread || sample.leaf >= named_.places.size()) return;
  const std::array<double, 3> shares = shares_.of(*thread, sample);
  const std::uint64_t end_ns = sample.time_ns + clock_offset_ns_;
  const std::uint64_t begin_ns = end_ns - std::min(sample.period, end_ns);
  for (std::size_t activity = 0; activity < shares.size(); ++activity) {
    if (shares[activity] > 0)
      threads_[*thread].summary.activity[activity].add(begin_ns, end_ns, shares[activity]);
  }
  effective_.add(begin_ns, end_ns, shares[static_cast<std::size_t>(Activity::work)]);
}

void ActivityTracker::add_blocked(const TimedSample& sample) {
  const std::optional<std::size_t> index = shares_.thread_of(sample);
  if (!index) return;
  const TimeKind kind = contexts_.context_of(named_.places[sample.leaf].function, sample.callers).kind;
  if (!is_stall(kind) && kind != TimeKind::locks) return;
  ThreadSummary& thread = threads_[*index].summary;
  TimeSeries& series = is_stall(kind) ? thread.stalls : thread.lock_waits;
  if (series.is_empty()) series = TimeSeries(thread.seen, bin_bits_);
  const std::uint64_t end_ns = sample.time_ns + clock_offset_ns_;
  series.add(end_ns - std::min(sample.period, end_ns), end_ns, 1);
}

}  // namespace headroom
