#include "analysis/mpi/trace_work.hpp"

#include "analysis/views/view_rows.hpp"

namespace headroom::efficiency {
namespace {

constexpr double idle_state = 0;
constexpr EventType application_event = 40'000'001;
constexpr EventType instructions_event = 42'000'050;
constexpr EventType cycles_event = 42'000'059;

TraceTime time_of(const Step& step, TraceTime end) {
  return step.begin < static_cast<double>(end) ? static_cast<TraceTime>(step.begin) : end;
}

StateTimes state_times(const Steps& states, TraceTime end) {
  StateTimes times;
  for (std::size_t index = 0; index + 1 < states.size(); ++index) {
    const Burst burst{time_of(states[index], end), time_of(states[index + 1], end)};
    if (states[index].value == idle_state || burst.begin >= burst.end) continue;
    if (states[index].value == running_state) {
      times.running.push_back(burst);
    } else if (!times.otherwise.empty() && times.otherwise.back().end == burst.begin) {
      times.otherwise.back().end = burst.end;
    } else {
      times.otherwise.push_back(burst);
    }
  }
  return times;
}

TraceTime last_activity(const Steps& states, TraceTime end) {
  std::size_t after = states.size() - 1;
  while (after > 0 && states[after - 1].value == idle_state) --after;
  return time_of(states[after], end);
}

struct Counted {
  double count = 0;
  TraceTime until = 0;
};

/// A reading counts the time since the one before, and is useful if the thread ran in that time.
Counted useful_count(const std::vector<EventRecord>& events, EventType counter,
                     const std::vector<Burst>& bursts) {
  Counted counted;
  auto burst = bursts.begin();
  for (const EventRecord& event : events) {
    if (event.type != counter) continue;
    while (burst != bursts.end() && burst->end <= counted.until) ++burst;
    if (burst != bursts.end() && std::max(burst->begin, counted.until) < event.time)
      counted.count += static_cast<double>(event.value);
    counted.until = event.time;
  }
  return counted;
}

ThreadWork useful_work(const std::vector<Burst>& bursts, const std::vector<EventRecord>& events) {
  const Counted instructions = useful_count(events, instructions_event, bursts);
  const Counted cycles = useful_count(events, cycles_event, bursts);
  ThreadWork work{.instructions = instructions.count, .cycles = cycles.count};
  const TraceTime counted_until = std::min(instructions.until, cycles.until);
  for (const Burst& burst : bursts) {
    work.useful += burst.end - burst.begin;
    work.uncounted += burst.end - std::clamp(counted_until, burst.begin, burst.end);
  }
  return work;
}

void add_calls(const MpiThread& thread, const CallTypes& types,
               const std::map<std::uint32_t, TraceTime>& doubtful_by_type, ThreadWork& of_thread,
               TraceWork& work) {
  std::vector<CallTotals> by_type(types.all().size());
  for (const MpiCall& call : thread.calls) {
    CallTotals& totals = by_type[call.type];
    totals.count += 1;
    totals.time += call.exit - call.entry;
    totals.time_by_caller[{call.caller, call.caller_line}] += call.exit - call.entry;
    of_thread.in_mpi += call.exit - call.entry;
  }
  of_thread.mpi_call_count = thread.calls.size();
  for (const auto& [type, time] : doubtful_by_type) by_type[type].doubtful = time;
  for (std::size_t type = 0; type < by_type.size(); ++type) {
    CallTotals& totals = by_type[type];
    if (totals.count == 0) continue;
    totals.longest_time = totals.time;
    totals.longest_thread = thread.thread;
    work.calls[types.all()[type].name].merge(totals);
    work.has_untraceable_calls |= types.all()[type].kind == CallKind::untraceable;
  }
}

}  // namespace

void CallTotals::merge(const CallTotals& other) {
  count += other.count;
  time += other.time;
  ideal_wait += other.ideal_wait;
  doubtful = std::max(doubtful, other.doubtful);
  if (std::pair(-other.longest_time, other.longest_thread) < std::pair(-longest_time, longest_thread)) {
    longest_time = other.longest_time;
    longest_thread = other.longest_thread;
  }
  for (const auto& [caller, more] : other.time_by_caller) time_by_caller[caller] += more;
}

void TraceWork::merge(TraceWork&& other) {
  threads.merge(other.threads);
  for (const auto& [name, totals] : other.calls) calls[name].merge(totals);
  ideal_end = std::max(ideal_end, other.ideal_end);
  has_untraceable_calls |= other.has_untraceable_calls;
  is_deadlocked |= other.is_deadlocked;
}

RecordSelection efficiency_records() {
  RecordSelection selection{true,
                            true,
                            {{application_event, application_event},
                             {instructions_event, instructions_event},
                             {cycles_event, cycles_event}}};
  selection.merge(mpi_call_records());
  return selection;
}

bool stops_short(const Trace& trace) {
  return trace.is_cut_off || (trace.event_types.contains(application_event) &&
                              trace.last_record_time < trace.end() - trace.end() / 100);
}

TraceTime latest_record_begin(const Trace& trace, const std::vector<ObjectIndex>& threads) {
  TraceTime latest = 0;
  for (const ObjectIndex thread : threads) {
    const ThreadRecords& records = trace.records.of(thread);
    if (const auto states = records.states(); !states.empty()) latest = std::max(latest, states.back().begin);
    if (const auto events = records.events(efficiency_records()); !events.empty())
      latest = std::max(latest, events.back().time);
  }
  return latest;
}

std::vector<MpiThread> measure_threads(const Trace& trace, const std::vector<ObjectIndex>& threads,
                                       CallTypes& types, TraceWork& work,
                                       const std::function<void(double)>& progress) {
  check_sums_fit(trace);
  // Through a view, overlapping and empty states mean what they mean in Paraver.
  const views::ViewPlan plan({.windows = {ViewWindow{}}}, {}, trace);
  views::ViewRows states(plan, trace, {});
  const RecordSelection selection = efficiency_records();
  std::vector<MpiThread> mpi_threads;
  for (const ObjectIndex thread : threads) {
    const auto steps = states.row(plan.window(), thread);
    const std::vector<EventRecord> events = trace.records.of(thread).events(selection);
    const StateTimes times = state_times(*steps, work.end);
    ThreadWork of_thread = useful_work(times.running, events);
    check_states(trace.records.of(thread).states(), of_thread.useful, work.end, of_thread.faults);
    MpiThread& mpi = mpi_threads.emplace_back(thread, mpi_calls(events, work.end, types), 0);
    const auto doubtful_by_type = fit_calls_to_states(mpi.calls, times, work.end, of_thread.faults);
    if (!mpi.calls.empty()) mpi.end = std::max(last_activity(*steps, work.end), mpi.calls.back().exit);
    add_calls(mpi, types, doubtful_by_type, of_thread, work);
    if (of_thread.useful > 0 || of_thread.mpi_call_count > 0 || of_thread.faults.doubtful_useful > 0)
      work.threads[thread] = of_thread;
    progress((thread + 1.0) / trace.layout.count(TraceLevel::thread));
  }
  return mpi_threads;
}

}  // namespace headroom::efficiency
