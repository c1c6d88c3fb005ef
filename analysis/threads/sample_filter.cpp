#include "analysis/threads/sample_filter.hpp"

#include <algorithm>

#include "analysis/calls/categories.hpp"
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

void filter_counts(const SampleFilter& filter, const std::map<std::uint32_t, int>& rank_of_pid,
                   Samples& samples) {
  std::vector<bool> file_passes;
  file_passes.reserve(samples.files.size());
  for (const MappedFile& file : samples.files)
    file_passes.push_back(passes_patterns(filter.modules, file.base_name()));
  for (SampledThread& thread : samples.threads) {
    thread.is_selected =
        passes_ranges(filter.ranks, rank_of_pid.at(thread.pid)) && passes_ranges(filter.tids, thread.tid);
    for (std::vector<SampleCount>* counts : {&thread.counts, &thread.stack_counts})
      std::erase_if(*counts, [&](const SampleCount& count) {
        return !thread.is_selected || !file_passes[samples.locations[count.leaf].file];
      });
  }
}

}  // namespace headroom
