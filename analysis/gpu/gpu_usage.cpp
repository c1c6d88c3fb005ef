#include "analysis/gpu/gpu_usage.hpp"

#include <algorithm>
#include <tuple>

namespace headroom {

void OperationTotals::add(const GpuOperation& operation, double bytes_step) {
  const auto duration_ns = static_cast<double>(operation.end_ns - operation.begin_ns);
  ++count;
  total_ns += duration_ns;
  longest_ns = std::max(longest_ns, duration_ns);
  bytes += operation.bytes;
  bytes_error += bytes_step / 2;
}

void GpuUsage::add(const GpuCapture& capture, std::int64_t zero_ns, bool is_tied) {
  std::vector<std::uint32_t> tracks;
  for (const GpuDevice& device : capture.devices.values())
    tracks.push_back(track_of(device, capture, zero_ns, is_tied));
  std::vector<std::uint32_t> names;
  for (const GpuName& name : capture.names.values()) names.push_back(names_.number_of(name));
  totals_.resize(names_.values().size());

  std::map<std::pair<std::uint32_t, GpuWork>, std::vector<BusyTime::Stretch>> stretches;
  for (const GpuOperation& captured : capture.operations) {
    const GpuOperation operation{captured.begin_ns - zero_ns, captured.end_ns - zero_ns,
                                 tracks[captured.device], names[captured.name], captured.bytes};
    const GpuWork work = capture.names.values()[captured.name].work;
    stretches[{operation.device, work}].push_back({operation.begin_ns, operation.end_ns});
    totals_[operation.name].add(operation, capture.bytes_step);
    if (auto& totals = tracks_[operation.device].totals[static_cast<std::size_t>(work)])
      totals->add(operation, capture.bytes_step);
    longest_.push_back(operation);
    if (longest_.size() == 8 * most_intervals) keep_longest();
  }
  keep_longest();
  for (const auto& [key, some] : stretches) {
    tracks_[key.first].busy.add(some);
    if (key.second == GpuWork::kernel) tracks_[key.first].running_kernels.add(some);
  }
}

/// Processes that share a GPU share its track, if their captures name it and lie on one clock.
std::uint32_t GpuUsage::track_of(const GpuDevice& device, const GpuCapture& capture, std::int64_t zero_ns,
                                 bool is_tied) {
  const auto same = std::ranges::find_if(tracks_, [&](const GpuTrack& track) {
    const bool is_on_one_clock =
        is_tied ? track.is_tied : !track.is_tied && !capture.host.empty() && track.zero_ns == zero_ns;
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
                     .is_tied = is_tied,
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

BusyTime::Stretch extent_of(const GpuCapture& capture) {
  return {std::ranges::min(capture.operations, {}, &GpuOperation::begin_ns).begin_ns,
          std::ranges::max(capture.operations, {}, &GpuOperation::end_ns).end_ns};
}

}  // namespace headroom
