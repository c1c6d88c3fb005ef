#include "analysis/threads/sample_filter.hpp"

#include <algorithm>

#include "analysis/calls/categories.hpp"
#include "analysis/model/sampled_state.hpp"
#include "analysis/threads/run_clock.hpp"

namespace headroom {
namespace {

bool passes_ranges(const SampleFilter::Ranges& ranges, std::int64_t number) {
  return ranges.empty() || std::ranges::any_of(ranges, [&](const auto& range) {
           return range.first <= number && number <= range.second;
         });
}

}  // namespace

WindowsByClock selected_times(const SampledRun& run, const SampleFilter& filter,
                              const HotspotOptions& options) {
  WindowsByClock windows = times_of_classes(run, filter.usage_classes, options);
  const RunClock clock(run, most_usage_bins, 0);
  for (const auto& [name, span] : clock.spans()) {
    const auto time_ns = [begin_ns = span.begin_ns](double seconds) {
      return begin_ns + static_cast<std::uint64_t>(1e9 * std::min(seconds, 1e9));
    };
    std::vector<TimeSpan>& selected = windows[name];
    if (filter.usage_classes.empty()) selected = {span};
    for (TimeSpan& window : selected)
      window = {std::max(window.begin_ns, time_ns(filter.from_s)),
                std::min(window.end_ns, time_ns(filter.to_s))};
    std::erase_if(selected, [](const TimeSpan& window) { return window.is_empty(); });
  }
  return windows;
}

void filter_counts(const SampleFilter& filter, Samples& samples) {
  std::vector<bool> file_passes;
  file_passes.reserve(samples.files.size());
  for (const MappedFile& file : samples.files)
    file_passes.push_back(passes_patterns(filter.modules, file.base_name()));
  for (SampledThread& thread : samples.threads) {
    thread.is_selected = passes_ranges(filter.ranks, thread.rank) && passes_ranges(filter.tids, thread.tid);
    for (std::vector<SampleCount>* counts : {&thread.counts, &thread.stack_counts, &thread.blocked_counts})
      std::erase_if(*counts, [&](const SampleCount& count) {
        // Time outside user mode belongs to the module that entered the kernel.
        const std::vector<std::uint32_t>& callers = samples.call_paths[count.callers];
        const std::uint32_t file = samples.locations[count.leaf].file;
        const bool is_stand_in = state_of_module(samples.files[file].path) != SampledState::user;
        const bool caller_passes =
            is_stand_in && !callers.empty() && file_passes[samples.locations[callers.front()].file];
        return !thread.is_selected || !(file_passes[file] || caller_passes);
      });
  }
}

void count_within(const std::vector<TimeSpan>& windows, Samples& samples) {
  const auto ids_of = [](const auto& thread) { return std::pair(thread.pid, thread.tid); };
  const auto stack_of = [](const auto& count) { return std::pair(count.callers, count.leaf); };
  const auto recount = [&](const SampleLog& log, std::vector<SampleCount> SampledThread::* counts) {
    for (SampledThread& thread : samples.threads) {
      for (SampleCount& count : thread.*counts) count.weight = {};
    }
    log.for_each([&](const TimedSample& sample) {
      const std::uint64_t time_ns = sample.time_ns + samples.clock_offset_ns;
      const auto window = std::ranges::lower_bound(windows, time_ns, {}, &TimeSpan::end_ns);
      if (window == windows.end() || time_ns < window->begin_ns) return;
      const auto thread = std::ranges::lower_bound(samples.threads, ids_of(sample), {}, ids_of);
      if (thread == samples.threads.end() || ids_of(*thread) != ids_of(sample)) return;
      const auto count = std::ranges::lower_bound((*thread).*counts, stack_of(sample), {}, stack_of);
      if (count != ((*thread).*counts).end() && stack_of(*count) == stack_of(sample))
        count->weight += Weight::of_sample(sample.period);
    });
    for (SampledThread& thread : samples.threads)
      std::erase_if(thread.*counts, [](const SampleCount& count) { return count.weight.samples == 0; });
  };
  recount(*samples.log, &SampledThread::counts);
  recount(*samples.stack_log, &SampledThread::stack_counts);
  if (samples.blocked_log) recount(*samples.blocked_log, &SampledThread::blocked_counts);
}

}  // namespace headroom
