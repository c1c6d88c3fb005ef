#include "analysis/tasks/cpu_times.hpp"

#include <algorithm>

#include "analysis/model/ovni_types.hpp"

namespace headroom::tasks {
namespace {

namespace type = ovni::type;

constexpr Runtime all_runtimes[]{
    {"nOS-V", type::nosv_task_type, type::nosv_subsystem},
    {"Nanos6", type::nanos6_task_type, type::nanos6_subsystem},
    {"OpenMP", type::openmp_label, type::openmp_subsystem},
    {"NODES", 0, type::nodes_subsystem},
    {"TAMPI", 0, type::tampi_subsystem},
    {"MPI", 0, type::mpi_function},
};

/// How the labels start of the subsystems and idle states in which a thread has no work.
constexpr std::string_view waiting_labels[]{"Scheduler: Hungry",
                                            "Scheduler: Serving",
                                            "Worker: Looking for work",
                                            "Worker: Sponge mode",
                                            "Barrier: ",
                                            "Runtime: Worker main loop",
                                            "Resting",
                                            "Absorbing noise"};

enum class Role { threads, pid, context_switch, idle_state, task_type, subsystem };

/// One event type of a row, while its events are gone through.
struct Track {
  Role role;
  EventType today;  ///< its number from ovni 1.0 on
  EventType number = 0;
  std::set<std::int64_t> waiting_values;
  std::int64_t value = 0;
  TraceTime since = 0;
};

std::set<std::int64_t> waiting_values_of(const TraceLabels& labels, EventType number) {
  std::set<std::int64_t> values;
  const auto known = labels.types.find(number);
  if (known == labels.types.end()) return values;
  for (const auto& [value, text] : labels.value_lists[known->second.values]) {
    const std::string_view label = text;
    if (std::ranges::any_of(waiting_labels, [&](std::string_view start) { return label.starts_with(start); }))
      values.insert(value);
  }
  return values;
}

std::vector<Track> tracks_of(const TraceLabels& labels) {
  std::vector<Track> tracks;
  const auto add = [&](Role role, EventType today) {
    const auto number = ovni::cpu_type(labels, today);
    if (today == 0 || !number) return;
    const bool can_wait = role == Role::idle_state || role == Role::subsystem;
    tracks.push_back(
        {role, today, *number, can_wait ? waiting_values_of(labels, *number) : std::set<std::int64_t>()});
  };
  add(Role::threads, type::running_threads);
  add(Role::pid, type::pid);
  add(Role::context_switch, type::context_switch);
  add(Role::idle_state, type::nosv_idle);
  add(Role::idle_state, type::nanos6_idle);
  for (const Runtime& runtime : all_runtimes) {
    add(Role::task_type, runtime.task_type);
    add(Role::subsystem, runtime.subsystem);
  }
  return tracks;
}

class CpuMeter {
 public:
  CpuMeter(const Trace& trace, ObjectIndex row, CpuTimes& times)
      : tracks_(tracks_of(trace.labels)), times_(times), cpu_(times.rows[row]), loom_(row) {
    // One damaged event can name thousands of CPUs, and searching for each would take minutes.
    if (trace.records.of(row).event_count() == 0) return;
    while (loom_ + 1 < trace.layout.count(TraceLevel::thread) && !is_virtual_cpu(trace, loom_)) ++loom_;
  }

  void add(const EventRecord& event) {
    advance_to(event.time);
    const auto track = std::ranges::find(tracks_, event.type, &Track::number);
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
    const std::int64_t old = std::exchange(track.value, value);
    const TraceTime length = alone_ - std::exchange(track.since, alone_);
    reasons_to_wait_ += int{track.waiting_values.contains(value)} - int{track.waiting_values.contains(old)};
    if (track.role == Role::threads) threads_ = value;
    if (track.role == Role::context_switch) is_switched_out_ = value != 0;
    if (track.role == Role::task_type) tasks_ += int{value != 0} - int{old != 0};
    if (old == 0 || length == 0) return;
    if (track.role == Role::pid) times_.processes.emplace(loom_, old);
    if (track.role == Role::task_type || track.role == Role::subsystem) {
      ValueTime& sum = times_.values[track.today][old];
      sum.time += length;
      ++sum.intervals;
    }
  }

  std::vector<Track> tracks_;
  CpuTimes& times_;
  CpuTime& cpu_;
  ObjectIndex loom_;

  TraceTime now_ = 0;
  TraceTime alone_ = 0;  ///< the time so far with exactly one running thread
  std::int64_t threads_ = 0;
  int tasks_ = 0;
  int reasons_to_wait_ = 0;
  bool is_switched_out_ = false;
};

}  // namespace

std::span<const Runtime> runtimes() { return all_runtimes; }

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

bool is_virtual_cpu(const TraceHeader& trace, ObjectIndex row) {
  return trace.object_label(TraceLevel::thread, row).ends_with(".*");
}

RecordSelection needed_records(const TraceHeader& trace) {
  RecordSelection selection;
  const ObjectIndex rows = trace.layout.count(TraceLevel::thread);
  if (!ovni::has_ovni_labels(trace.labels) || !is_virtual_cpu(trace, rows - 1)) return selection;
  for (const Track& track : tracks_of(trace.labels))
    selection.event_types.emplace_back(track.number, track.number);
  return selection;
}

void measure_cpu(const Trace& trace, ObjectIndex row, CpuTimes& times) {
  CpuMeter meter(trace, row, times);
  trace.records.of(row).for_each_event(needed_records(trace),
                                       [&](const EventRecord& event) { meter.add(event); });
  meter.finish(trace.end());
}

}  // namespace headroom::tasks
