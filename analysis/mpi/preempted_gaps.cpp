#include "analysis/mpi/preempted_gaps.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/base/table.hpp"
#include "analysis/mpi/sorting.hpp"

namespace headroom {
namespace {

/// By how much each gap is longer than the median one between the same sites.
std::vector<double> surpluses_ns(const std::vector<Gap>& gaps) {
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> lengths_ns;
  for (const Gap& gap : gaps) lengths_ns[gap.sites].push_back(gap.span.length_ns());
  for (auto& [sites, lengths] : lengths_ns)
    std::ranges::nth_element(lengths, lengths.begin() + std::ssize(lengths) / 2);
  std::vector<double> surpluses;
  surpluses.reserve(gaps.size());
  for (const Gap& gap : gaps) {
    const std::vector<std::uint64_t>& lengths = lengths_ns[gap.sites];
    surpluses.push_back(std::fdim(as_real(gap.span.length_ns()), as_real(lengths[lengths.size() / 2])));
  }
  return surpluses;
}

/// Hands the time that has no samples to the gaps, one interval between samples after another.
class UnsampledTime {
 public:
  UnsampledTime(const std::vector<Gap>& gaps, double mean_period_ns)
      : gaps_(gaps), lag_ns_(mean_period_ns), surpluses_ns_(surpluses_ns(gaps)), by_gap_ns_(gaps.size()) {}

  /// The thread was sampled for `sampled_ns` of the interval. So whatever takes more of it has the rest.
  void add(const TimeSpan& interval, double sampled_ns) {
    const double unsampled_ns = as_real(interval.length_ns()) - sampled_ns;
    all_ns_ += unsampled_ns;
    spare_ns_ = std::min(spare_ns_, lag_ns_) + unsampled_ns;
    while (first_ < gaps_.size() && gaps_[first_].span.end_ns <= interval.begin_ns) ++first_;
    std::size_t end = first_;
    std::uint64_t call_begin_ns = interval.begin_ns;
    const auto pass_call = [&](std::uint64_t end_ns) {
      const double excess_ns = std::fdim(as_real(TimeSpan{call_begin_ns, end_ns}.length_ns()), sampled_ns);
      spare_ns_ -= std::clamp(spare_ns_, 0.0, excess_ns);
    };
    for (; end < gaps_.size() && gaps_[end].span.begin_ns < interval.end_ns; ++end) {
      pass_call(gaps_[end].span.begin_ns);
      call_begin_ns = gaps_[end].span.end_ns;
    }
    pass_call(interval.end_ns);
    for (std::size_t gap = first_; gap < end && spare_ns_ > 0; ++gap) {
      const TimeSpan& span = gaps_[gap].span;
      const double overlap_ns =
          as_real(std::min(span.end_ns, interval.end_ns) - std::max(span.begin_ns, interval.begin_ns));
      const double likely_ns = std::min(overlap_ns, std::fdim(surpluses_ns_[gap], by_gap_ns_[gap]));
      const double taken_ns = std::min(std::max(overlap_ns - sampled_ns, likely_ns), spare_ns_);
      by_gap_ns_[gap] += taken_ns;
      spare_ns_ -= taken_ns;
    }
  }

  /// Some of that time may have been on a CPU, as in the kernel if only user mode is sampled.
  std::vector<std::uint8_t> preempted_pct(double preempted_ns) const {
    const double preempted_share = preempted_ns / std::max(all_ns_, preempted_ns);
    std::vector<std::uint8_t> pct(gaps_.size());
    for (std::size_t gap = 0; gap < gaps_.size(); ++gap) {
      if (by_gap_ns_[gap] == 0) continue;
      pct[gap] = static_cast<std::uint8_t>(
          std::lround(100 * preempted_share * by_gap_ns_[gap] / as_real(gaps_[gap].span.length_ns())));
    }
    return pct;
  }

 private:
  const std::vector<Gap>& gaps_;
  double lag_ns_;
  std::vector<double> surpluses_ns_;
  std::vector<double> by_gap_ns_;
  std::size_t first_ = 0;  ///< the earlier gaps are over
  double spare_ns_ = 0;    ///< that nothing has taken yet; negative while the periods are ahead
  double all_ns_ = 0;
};

}  // namespace

std::vector<std::uint8_t> preempted_pct_of_gaps(const std::vector<Gap>& gaps,
                                                std::vector<SampledPeriod> samples, const TimeWindows& pauses,
                                                double mean_period_ns, double preempted_ns) {
  constexpr double least_share = 0.001;
  if (gaps.size() < 2) return {};
  // The first call may be MPI_Init, whose many short waits are sampled too roughly to go by.
  const TimeSpan whole{gaps[1].span.begin_ns, gaps.back().span.end_ns};
  if (preempted_ns <= least_share * as_real(whole.length_ns())) return {};
  merge_runs(samples, [](const SampledPeriod& sample) { return sample.time_ns; });
  UnsampledTime unsampled(gaps, mean_period_ns);
  for (std::size_t index = 1; index < samples.size(); ++index) {
    const TimeSpan interval{samples[index - 1].time_ns, samples[index].time_ns};
    if (interval.begin_ns >= whole.begin_ns && interval.begin_ns < whole.end_ns &&
        pauses.overlap_ns(interval) == 0)
      unsampled.add(interval, as_real(samples[index].period_ns));
  }
  return unsampled.preempted_pct(preempted_ns);
}

}  // namespace headroom
