#include "analysis/model/gpu_usage.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace headroom {

void BusyTime::add(const std::vector<Interval>& intervals) {
  std::vector<Interval> all = std::exchange(intervals_, {});
  all.insert(all.end(), intervals.begin(), intervals.end());
  std::ranges::sort(all, {}, &Interval::begin_ns);
  for (const Interval& interval : all) {
    if (intervals_.empty() || interval.begin_ns > intervals_.back().end_ns) intervals_.push_back(interval);
    intervals_.back().end_ns = std::max(intervals_.back().end_ns, interval.end_ns);
  }
  intervals_.shrink_to_fit();
}

double BusyTime::seconds() const {
  std::int64_t busy_ns = 0;
  for (const Interval& interval : intervals_) busy_ns += interval.end_ns - interval.begin_ns;
  return static_cast<double>(busy_ns) / 1e9;
}

Reals BusyTime::shares(std::int64_t end_ns, std::size_t bins) const {
  Reals shares(bins);
  const auto in_bins = [&](std::int64_t time_ns) {
    return std::clamp(static_cast<double>(time_ns) / static_cast<double>(end_ns), 0.0, 1.0) *
           static_cast<double>(bins);
  };
  for (const Interval& interval : intervals_) {
    const double from = in_bins(interval.begin_ns);
    const double to = in_bins(interval.end_ns);
    for (auto bin = static_cast<std::size_t>(from); static_cast<double>(bin) < to; ++bin)
      shares[bin] += std::min(to, static_cast<double>(bin + 1)) - std::max(from, static_cast<double>(bin));
  }
  return shares;
}

void OperationTotals::add(const GpuOperation& operation, double bytes_step) {
  const auto duration_ns = static_cast<double>(operation.end_ns - operation.begin_ns);
  ++count;
  total_ns += duration_ns;
  longest_ns = std::max(longest_ns, duration_ns);
  bytes += operation.bytes;
  bytes_error += bytes_step / 2;
}

void GpuUsage::add(const GpuCapture& capture, std::int64_t zero_ns, bool is_aligned) {
  std::vector<std::uint32_t> tracks;
  for (const GpuDevice& device : capture.devices.values())
    tracks.push_back(track_of(device, capture, zero_ns, is_aligned));
  std::vector<std::uint32_t> names;
  for (const GpuName& name : capture.names.values()) names.push_back(names_.number_of(name));
  totals_.resize(names_.values().size());

  std::map<std::pair<std::uint32_t, GpuWork>, std::vector<BusyTime::Interval>> intervals;
  for (const GpuOperation& captured : capture.operations) {
    const GpuOperation operation{captured.begin_ns - zero_ns, captured.end_ns - zero_ns,
                                 tracks[captured.device], names[captured.name], captured.bytes};
    const GpuWork work = capture.names.values()[captured.name].work;
    intervals[{operation.device, work}].push_back({operation.begin_ns, operation.end_ns});
    totals_[operation.name].add(operation, capture.bytes_step);
    if (auto& totals = tracks_[operation.device].totals[static_cast<std::size_t>(work)])
      totals->add(operation, capture.bytes_step);
    longest_.push_back(operation);
    if (longest_.size() == 8 * most_intervals) keep_longest();
  }
  keep_longest();
  for (const auto& [key, some] : intervals) {
    tracks_[key.first].busy.add(some);
    if (key.second == GpuWork::kernel) tracks_[key.first].running_kernels.add(some);
  }
}

/// Processes that share a GPU share its track, if their captures name it and lie on one clock.
std::uint32_t GpuUsage::track_of(const GpuDevice& device, const GpuCapture& capture, std::int64_t zero_ns,
                                 bool is_aligned) {
  const auto same = std::ranges::find_if(tracks_, [&](const GpuTrack& track) {
    const bool is_on_one_clock = is_aligned
                                     ? track.is_aligned
                                     : !track.is_aligned && !capture.host.empty() && track.zero_ns == zero_ns;
    return is_on_one_clock && !device.uuid.empty() && track.device.uuid == device.uuid;
  });
  const auto index = static_cast<std::uint32_t>(same - tracks_.begin());
  if (same != tracks_.end()) {
    if (!capture.traces_kernels) same->totals[static_cast<std::size_t>(GpuWork::kernel)].reset();
    if (!capture.traces_copies) same->totals[static_cast<std::size_t>(GpuWork::copy)].reset();
    return index;
  }
  const auto totals_if = [](bool is_traced) {
    return is_traced ? std::optional(OperationTotals()) : std::nullopt;
  };
  tracks_.push_back({.device = device,
                     .capture = capture.name,
                     .is_aligned = is_aligned,
                     .zero_ns = zero_ns,
                     .totals = {totals_if(capture.traces_kernels), totals_if(capture.traces_copies)}});
  return index;
}

void GpuUsage::keep_longest() {
  const auto place = [](const GpuOperation& each) {
    return std::tuple(each.begin_ns, each.device, each.name);
  };
  if (longest_.size() > most_intervals) {
    std::ranges::nth_element(longest_, longest_.begin() + most_intervals, {}, [&](const GpuOperation& each) {
      return std::pair(each.begin_ns - each.end_ns, place(each));
    });
    longest_.resize(most_intervals);
  }
  std::ranges::sort(longest_, {}, place);
}

BusyTime::Interval extent_of(const GpuCapture& capture) {
  return {std::ranges::min(capture.operations, {}, &GpuOperation::begin_ns).begin_ns,
          std::ranges::max(capture.operations, {}, &GpuOperation::end_ns).end_ns};
}

}  // namespace headroom
