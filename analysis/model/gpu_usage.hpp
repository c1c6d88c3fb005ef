#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/table.hpp"

namespace headroom {

/// Copies include memsets.
enum class GpuWork { kernel, copy };

struct GpuDevice {
  std::string number;  ///< as the tool counts them
  std::string model;
  std::string uuid;  ///< where the tool gives it, a GPU is known again in other captures

  auto operator<=>(const GpuDevice&) const = default;
};

/// A kernel's name, or the direction of a copy.
struct GpuName {
  GpuWork work = GpuWork::kernel;
  std::string text;

  auto operator<=>(const GpuName&) const = default;
};

struct GpuOperation {
  std::int64_t begin_ns = 0;
  std::int64_t end_ns = 0;
  std::uint32_t device = 0;
  std::uint32_t name = 0;
  double bytes = absent;
};

/// Numbers distinct values in the order in which they come.
template <class Value>
class Numbered {
 public:
  std::uint32_t number_of(const Value& value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, static_cast<std::uint32_t>(values_.size()));
    if (is_new) values_.push_back(value);
    return entry->second;
  }
  const std::vector<Value>& values() const { return values_; }

 private:
  std::map<Value, std::uint32_t> numbers_;
  std::vector<Value> values_;
};

/// What one session of a GPU profiler saw, on one clock.
struct GpuCapture {
  /// No time is above this, 146 years, so that sums of two cannot overflow.
  static constexpr std::int64_t latest_ns = std::int64_t{1} << 62;

  std::string name;
  std::string host;  ///< the node from whose boot its clock counts, where the file tells
  Numbered<GpuDevice> devices;
  Numbered<GpuName> names;
  std::vector<GpuOperation> operations;
  bool traces_kernels = false;  ///< so that none means none, and not unknown
  bool traces_copies = false;
  double bytes_step = 0;                     ///< what sizes were rounded to
  std::optional<std::int64_t> zero_unix_ns;  ///< the wall-clock time of the clock's zero
};

/// The times at which at least one of some operations ran.
class BusyTime {
 public:
  struct Interval {
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
  };

  /// In any order; they may overlap.
  void add(const std::vector<Interval>& intervals);
  /// In order and apart.
  const std::vector<Interval>& intervals() const { return intervals_; }
  double seconds() const;
  /// The busy share of each of `bins` equal parts of [0, end_ns).
  Reals shares(std::int64_t end_ns, std::size_t bins) const;

 private:
  std::vector<Interval> intervals_;
};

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
  bool is_aligned = false;   ///< its times count from the run's start; else from its own clock's start
  std::int64_t zero_ns = 0;  ///< that start, on the clock of its first capture
  BusyTime busy;
  BusyTime running_kernels;
  /// By GpuWork; none for a kind of work that was not traced.
  std::array<std::optional<OperationTotals>, 2> totals;
};

/// The GPU work of a run. Each capture is reduced as it comes, so memory does not grow with their number.
class GpuUsage {
 public:
  static constexpr std::size_t most_intervals = 10'000;

  bool has_all_captures = true;
  bool has_other_launch = false;  ///< a capture does not fit into the run's time
  Diagnostics diagnostics;

  /// Times will count from `zero_ns` on the capture's clock, which `is_aligned` if it is the run's start.
  void add(const GpuCapture& capture, std::int64_t zero_ns, bool is_aligned);

  const std::vector<GpuTrack>& tracks() const { return tracks_; }
  const Numbered<GpuName>& names() const { return names_; }
  /// One for each name.
  const std::vector<OperationTotals>& totals() const { return totals_; }
  /// The longest operations, in time order; `device` is a track.
  const std::vector<GpuOperation>& longest() const { return longest_; }

 private:
  std::uint32_t track_of(const GpuDevice& device, const GpuCapture& capture, std::int64_t zero_ns,
                         bool is_aligned);
  void keep_longest();

  std::vector<GpuTrack> tracks_;
  Numbered<GpuName> names_;
  std::vector<OperationTotals> totals_;
  std::vector<GpuOperation> longest_;
};

/// From the first start to the last end. The capture has operations.
BusyTime::Interval extent_of(const GpuCapture& capture);

}  // namespace headroom
