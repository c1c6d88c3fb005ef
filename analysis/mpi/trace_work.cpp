#include "analysis/mpi/trace_work.hpp"

#include <algorithm>

namespace headroom::efficiency {
namespace {

/// A reading counts the time since the one before, and is useful if the thread computed in that time.
double useful_count(const std::vector<CounterReading>& readings, const std::vector<Interval>& useful) {
  double sum = 0;
  TraceTime since = 0;
  auto interval = useful.begin();
  for (const auto [time, count] : readings) {
    while (interval != useful.end() && interval->end <= since) ++interval;
    if (interval != useful.end() && std::max(interval->begin, since) < time)
      sum += static_cast<double>(count);
    since = time;
  }
  return sum;
}

ThreadWork useful_work(const LocationEvents& events) {
  ThreadWork work{.mpi_call_count = events.calls.size(),
                  .instructions = useful_count(events.instructions, events.useful),
                  .cycles = useful_count(events.cycles, events.useful),
                  .faults = events.faults};
  const TraceTime counted_until = events.instructions.empty() || events.cycles.empty()
                                      ? 0
                                      : std::min(events.instructions.back().time, events.cycles.back().time);
  for (const auto [begin, end] : events.useful) {
    work.useful += end - begin;
    work.uncounted += end - std::clamp(counted_until, begin, end);
  }
  return work;
}

}  // namespace

void TraceWork::add(ObjectIndex location, const LocationEvents& events,
                    const std::vector<EventRegion>& regions) {
  ThreadWork thread = useful_work(events);
  for (const auto& [key, total] : events.totals) {
    thread.in_mpi += total.time;
    has_untraceable_calls |= regions[key.first].role == RegionRole::untraceable;
  }
  for (const auto& [region, time] : events.doubtful_by_call) {
    TraceTime& most = doubtful_by_call[regions[region].name];
    most = std::max(most, time);
  }
  if (events.end > events.begin)
    active = {std::min(active.begin, events.begin), std::max(active.end, events.end)};
  if (thread.useful > 0 || thread.mpi_call_count > 0 || thread.faults.doubtful_useful > 0)
    threads[location] = thread;
}

void TraceWork::merge(TraceWork&& other) {
  threads.merge(other.threads);
  for (const auto& [name, time] : other.doubtful_by_call)
    doubtful_by_call[name] = std::max(doubtful_by_call[name], time);
  active = {std::min(active.begin, other.active.begin), std::max(active.end, other.active.end)};
  notes.merge(other.notes);
  has_untraceable_calls |= other.has_untraceable_calls;
}

}  // namespace headroom::efficiency
