#include "analysis/tasks/cpu_times.hpp"

#include <algorithm>

namespace headroom::tasks {
namespace {

using Role = CpuChannel::Role;

/// One channel of a CPU, while its events are gone through.
struct Track {
  EventType type;
  const CpuChannel* channel;
  std::int64_t value = 0;
  TraceTime since = 0;
};

class CpuMeter {
 public:
  CpuMeter(const CpuTrace& cpus, ObjectIndex row, CpuTimes& times)
      : times_(times), cpu_(times.rows[row]), node_(row) {
    // One damaged event can name thousands of CPUs, and searching for each would take minutes.
    if (cpus.trace->records.of(row).event_count() == 0) return;
    for (const CpuChannel& channel : cpus.channels) tracks_.push_back({channel.type, &channel});
    while (node_ + 1 < cpus.is_virtual.size() && !cpus.is_virtual[node_]) ++node_;
  }

  void add(const EventRecord& event) {
    advance_to(event.time);
    const auto track = std::ranges::find(tracks_, event.type, &Track::type);
    if (track != tracks_.end() && track->value != event.value) change(*track, event.value);
  }

  void finish(TraceTime end) {
    advance_to(end);
    for (Track& track : tracks_) change(track, 0);
  }

 private:
  void advance_to(TraceTime time) {
    const TraceTime length = time - std::exchange(now_, time);
    if (length == 0) return;
    cpu_.most_threads = std::max(cpu_.most_threads, threads_);
    if (threads_ != 1) {
      (threads_ == 0 ? cpu_.empty : cpu_.oversubscribed) += length;
      return;
    }
    (reasons_to_wait_ > 0 ? cpu_.waiting : tasks_ > 0 ? cpu_.in_task : cpu_.outside_tasks) += length;
    if (is_switched_out_) cpu_.switched_out += length;
    alone_ += length;
  }

  /// A value is timed by the clock `alone_`, since old traces show a value of their own for several threads.
  void change(Track& track, std::int64_t value) {
    const CpuChannel& channel = *track.channel;
    const std::int64_t old = std::exchange(track.value, value);
    const TraceTime length = alone_ - std::exchange(track.since, alone_);
    reasons_to_wait_ +=
        int{channel.waiting_values.contains(value)} - int{channel.waiting_values.contains(old)};
    if (channel.role == Role::running_threads) threads_ = value;
    if (channel.role == Role::switched_out) is_switched_out_ = value != 0;
    if (channel.role == Role::task_type) tasks_ += int{value != 0} - int{old != 0};
    if (old == 0 || length == 0) return;
    if (channel.role == Role::process) times_.processes.emplace(node_, old);
    if (channel.role == Role::task_type || channel.role == Role::subsystem) {
      ValueTime& sum = times_.values[track.type][old];
      sum.time += length;
      ++sum.intervals;
    }
  }

  std::vector<Track> tracks_;
  CpuTimes& times_;
  CpuTime& cpu_;
  ObjectIndex node_;

  TraceTime now_ = 0;
  TraceTime alone_ = 0;  ///< the time so far with exactly one running thread
  std::int64_t threads_ = 0;
  int tasks_ = 0;
  int reasons_to_wait_ = 0;
  bool is_switched_out_ = false;
};

}  // namespace

void CpuTimes::merge(const CpuTimes& other) {
  rows.insert(other.rows.begin(), other.rows.end());
  processes.insert(other.processes.begin(), other.processes.end());
  for (const auto& [number, of_type] : other.values) {
    for (const auto& [value, sum] : of_type) {
      values[number][value].time += sum.time;
      values[number][value].intervals += sum.intervals;
    }
  }
}

void measure_cpu(const CpuTrace& cpus, ObjectIndex row, CpuTimes& times) {
  CpuMeter meter(cpus, row, times);
  cpus.trace->records.of(row).for_each_event(cpus.records(),
                                             [&](const EventRecord& event) { meter.add(event); });
  meter.finish(cpus.trace->end());
}

}  // namespace headroom::tasks
