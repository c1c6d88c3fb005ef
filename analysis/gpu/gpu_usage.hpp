#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/gpu/busy_time.hpp"
#include "analysis/model/gpu_capture.hpp"

namespace headroom {

struct OperationTotals {
  std::int64_t count = 0;
  double total_ns = 0;
  double longest_ns = 0;
  double bytes = 0;        ///< absent if that of one operation is
  double bytes_error = 0;  ///< the most that rounded sizes can have added or lost

  void add(const GpuOperation& operation, double bytes_step);
};

/// One GPU, as far as the captures can tell them apart.
struct GpuTrack {
  GpuDevice device;
  std::string capture;       ///< the first that has it
  bool is_tied = false;      ///< its times count from the run's start; else from its own clock's start
  std::int64_t zero_ns = 0;  ///< that start, on the clock of its first capture
  BusyTime busy;
  BusyTime running_kernels;
  /// By GpuWork; none for a kind of work that was not traced.
  std::array<std::optional<OperationTotals>, 2> totals;
};

/// The captures of a run, each reduced as it comes.
class GpuUsage {
 public:
  static constexpr std::size_t most_intervals = 10'000;

  /// Times will count from `zero_ns` on the capture's clock, which `is_tied` if it is the run's start.
  void add(const GpuCapture& capture, std::int64_t zero_ns, bool is_tied);

  const std::vector<GpuTrack>& tracks() const { return tracks_; }
  const Numbered<GpuName>& names() const { return names_; }
  /// One for each name.
  const std::vector<OperationTotals>& totals() const { return totals_; }
  /// The longest operations, in time order; `device` is a track.
  const std::vector<GpuOperation>& longest() const { return longest_; }

 private:
  std::uint32_t track_of(const GpuDevice& device, const GpuCapture& capture, std::int64_t zero_ns,
                         bool is_tied);
  void keep_longest();

  std::vector<GpuTrack> tracks_;
  Numbered<GpuName> names_;
  std::vector<OperationTotals> totals_;
  std::vector<GpuOperation> longest_;
};

/// From the first start to the last end. The capture has operations.
BusyTime::Stretch extent_of(const GpuCapture& capture);

}  // namespace headroom
