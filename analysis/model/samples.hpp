#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/packed_rows.hpp"

// One sampler's output, reduced to counts by thread, address and call path. Nothing is named yet.

namespace headroom {

struct Weight {
  std::uint64_t samples = 0;
  std::uint64_t period = 0;   ///< summed, in the event's unit
  std::uint64_t squares = 0;  ///< of the periods in thousands, summed; 0 if the source does not tell

  static Weight of_sample(std::uint64_t period) {
    const std::uint64_t thousands = (period + 500) / 1000;
    return {1, period, thousands * thousands};
  }
  /// Of `period` as an estimate.
  double variance() const {
    const auto sum = static_cast<double>(period);
    return squares > 0 ? 1e6 * static_cast<double>(squares)
                       : sum * sum / static_cast<double>(std::max<std::uint64_t>(samples, 1));
  }

  Weight& operator+=(const Weight& other) {
    samples += other.samples;
    period += other.period;
    squares += other.squares;
    return *this;
  }
  void serialize(auto& archive) { archive(samples, period, squares); }
};

/// What the periods of the event that weighs the profile count.
enum class PeriodUnit { nanoseconds, cycles, other_events };

/// Stands, as a file and as a function, for the frames that a stack lacks.
inline constexpr std::string_view truncated_stack_name = "[truncated stack]";

/// A file that was mapped as code, or a stand-in such as "[kernel]" or "[vdso]".
struct MappedFile {
  std::string path;
  std::string build_id;          ///< empty if the recording does not say
  std::uint64_t end_offset = 0;  ///< of its mapped code in the file, rounded up to a page
  bool is_program = false;       ///< a process ran it, rather than loaded it
  /// Of anonymous memory, the process that mapped it. Offsets are then addresses.
  std::uint32_t anonymous_in_pid = 0;

  bool is_on_disk() const { return path.starts_with('/') && !path.starts_with("//"); }
  std::string base_name() const { return is_on_disk() ? path.substr(path.rfind('/') + 1) : path; }
};

struct Location {
  std::uint32_t file = 0;    ///< index in Samples::files
  std::uint64_t offset = 0;  ///< in that file; for a caller, inside its call instruction
};

struct SampleCount {
  std::uint32_t leaf = 0;     ///< index in Samples::locations
  std::uint32_t callers = 0;  ///< index in Samples::call_paths
  Weight weight;
};

struct SchedulingTimes {
  std::uint64_t on_cpu_ns = 0;
  std::uint64_t preempted_ns = 0;
  std::uint64_t blocked_ns = 0;
  std::uint64_t waits = 0;  ///< how often it blocked
  /// Only the sum of the times is known, and `preempted_ns` is an upper bound.
  bool is_bound = false;

  void serialize(auto& archive) { archive(on_cpu_ns, preempted_ns, blocked_ns, waits, is_bound); }
};

/// On the sampler's clock, which differs from node to node.
struct TimeSpan {
  std::uint64_t begin_ns = UINT64_MAX;
  std::uint64_t end_ns = 0;

  bool is_empty() const { return begin_ns > end_ns; }
  std::uint64_t length_ns() const { return is_empty() ? 0 : end_ns - begin_ns; }
  void cover(const TimeSpan& other) {
    begin_ns = std::min(begin_ns, other.begin_ns);
    end_ns = std::max(end_ns, other.end_ns);
  }
  void serialize(auto& archive) { archive(begin_ns, end_ns); }
};

struct SampledThread {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  TimeSpan seen;                  ///< from its first record to its last
  std::uint64_t left_out_ns = 0;  ///< of `seen`; see RunPhase. Its counts and `scheduling` are of the rest.
  int rank = 0;
  bool has_lifetime = false;  ///< `seen` runs from its start to its exit
  bool is_selected = true;    ///< by the filter's ranks and threads
  std::optional<SchedulingTimes> scheduling;
  std::vector<SampleCount> counts;          ///< of the event that weighs the profile
  std::vector<SampleCount> stack_counts;    ///< of a second, sparser event that carries the stacks
  std::vector<SampleCount> blocked_counts;  ///< of time off the CPU, which is no part of `counts`
};

struct SampledProcess {
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;  ///< 0 if unknown
  std::string name;
  std::vector<std::uint32_t> files;  ///< indices in Samples::files, of all that it mapped
};

struct EventTotal {
  std::string name;
  Weight weight;
};

struct TimedSample {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint32_t leaf = 0;  ///< as in SampleCount
  std::uint32_t callers = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t period = 0;
};

/// Samples in the order of the input, at about 8 bytes each.
class SampleLog {
 public:
  void add(const TimedSample& sample) {
    rows_.push_back({std::uint64_t{sample.pid} << 32 | sample.tid,
                     std::uint64_t{sample.callers} << 32 | sample.leaf, sample.time_ns, sample.period});
  }
  void for_each(const auto& visit) const {
    const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
    rows_.for_each([&](const PackedRows<4>::Fields& row) {
      visit(TimedSample{low(row[0] >> 32), low(row[0]), low(row[1]), low(row[1] >> 32), row[2], row[3]});
    });
  }

 private:
  PackedRows<4> rows_;
};

enum class StackSource { none, frame_pointers, unwound, unwound_sparsely };

struct Samples {
  std::vector<MappedFile> files;
  std::vector<Location> locations;
  /// Indices in `locations`, the leaf's caller first. Path 0 is empty.
  std::vector<std::vector<std::uint32_t>> call_paths;
  std::vector<SampledThread> threads;     ///< by pid and tid
  std::vector<SampledProcess> processes;  ///< by pid
  /// So many of the last locations are those that the probe saw.
  std::size_t probed_locations = 0;
  std::set<int> ranks;  ///< also one without a thread

  // Where and when the binaries are to be looked for.
  std::string folder;
  std::int64_t recorded_unix_s = 0;

  std::string clock;                    ///< as in RankSummary; the threads' spans are on it
  std::uint64_t clock_offset_ns = 0;    ///< puts the times of the logs on that clock
  std::vector<TimeSpan> pauses;         ///< on that clock too
  std::vector<TimeSpan> pauses_of_run;  ///< those of the other ranks, as far as they are known
  /// Those that weigh the profile, thinned to 5,000 a second; null if their periods are no times.
  std::unique_ptr<SampleLog> timeline;
  /// All that make up the threads' `counts` and `stack_counts`; null unless times are to be selected.
  std::unique_ptr<SampleLog> log;
  std::unique_ptr<SampleLog> stack_log;
  /// All that make up their `blocked_counts`; null unless blocked time was sampled. A period ends at its
  /// time.
  std::unique_ptr<SampleLog> blocked_log;

  std::vector<EventTotal> events;  ///< all samples of the input
  std::string weighing_event;
  PeriodUnit unit = PeriodUnit::nanoseconds;
  bool includes_kernel = false;
  StackSource stack_source = StackSource::none;

  std::uint64_t records = 0;
  std::uint64_t lost_records = 0;
  std::uint64_t throttlings = 0;
  bool is_cut_short = false;  ///< the end of the run is missing
  Diagnostics diagnostics;
};

}  // namespace headroom
