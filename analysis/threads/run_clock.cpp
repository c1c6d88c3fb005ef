#include "analysis/threads/run_clock.hpp"

#include <algorithm>

namespace headroom {

std::map<std::string, TimeSpan> spans_by_clock(const SampledRun& run) {
  std::map<std::string, TimeSpan> spans;
  for (const auto& [rank, summary] : run.ranks) spans[summary.clock].cover(summary.span);
  return spans;
}

RunClock::RunClock(const SampledRun& run, std::size_t most_bins, unsigned fewest_bin_bits)
    : RunClock(spans_by_clock(run), most_bins, fewest_bin_bits) {}

RunClock::RunClock(std::map<std::string, TimeSpan> spans, std::size_t most_bins, unsigned fewest_bin_bits)
    : spans_(std::move(spans)), bin_bits_(fewest_bin_bits) {
  for (const auto& [clock, span] : spans_)
    bin_bits_ = std::max(bin_bits_, TimeSeries::bin_bits_for(span, most_bins));
  count_bins();
}

RunClock::RunClock(std::map<std::string, TimeSpan> spans, unsigned bin_bits)
    : spans_(std::move(spans)), bin_bits_(bin_bits) {
  count_bins();
}

void RunClock::count_bins() {
  for (const auto& [clock, span] : spans_) {
    if (span.length_ns() > longest_.length_ns()) longest_ = span;
  }
  if (!longest_.is_empty())
    bins_ = ((longest_.end_ns - 1) >> bin_bits_) - (longest_.begin_ns >> bin_bits_) + 1;
}

std::uint64_t RunClock::edge_ns(std::size_t bin) const {
  const std::uint64_t uncut_ns = ((longest_.begin_ns >> bin_bits_) + bin) << bin_bits_;
  return std::clamp(uncut_ns, longest_.begin_ns, longest_.end_ns) - longest_.begin_ns;
}

bool ranks_overlap_in_time(const SampledRun& run) {
  std::map<std::string, TimeSpan> shared_of_clock;
  bool has_several_hosts = false;
  for (const auto& [rank, summary] : run.ranks) {
    if (summary.span.is_empty()) continue;
    has_several_hosts = has_several_hosts || summary.host != run.ranks.begin()->second.host;
    TimeSpan& shared = shared_of_clock.try_emplace(summary.clock, summary.span).first->second;
    shared = {std::max(shared.begin_ns, summary.span.begin_ns), std::min(shared.end_ns, summary.span.end_ns)};
  }
  return std::ranges::all_of(shared_of_clock, [&](const auto& entry) {
    const std::uint64_t slack_ns = has_several_hosts && entry.first.empty() ? 2'000'000'000 : 0;
    return entry.second.begin_ns <= entry.second.end_ns + slack_ns;
  });
}

}  // namespace headroom
