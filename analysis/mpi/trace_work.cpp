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

void CallTotals::merge(const CallTotals& other) {
  count += other.count;
  time += other.time;
  doubtful = std::max(doubtful, other.doubtful);
  if (std::pair(-other.longest_time, other.longest_thread) < std::pair(-longest_time, longest_thread)) {
    longest_time = other.longest_time;
    longest_thread = other.longest_thread;
  }
  for (const auto& [site, more] : other.time_by_site) time_by_site[site] += more;
}

void TraceWork::add(ObjectIndex location, const LocationEvents& events,
                    const std::vector<EventRegion>& regions) {
  ThreadWork thread = useful_work(events);
  std::map<RegionId, CallTotals> by_region;
  for (const MpiCall& call : events.calls) {
    CallTotals& totals = by_region[call.region];
    totals.count += 1;
    totals.time += call.leave - call.enter;
    totals.time_by_site[call.site] += call.leave - call.enter;
  }
  for (const auto& [region, time] : events.doubtful_by_call) by_region[region].doubtful = time;
  for (auto& [region, totals] : by_region) {
    thread.in_mpi += totals.time;
    totals.longest_time = totals.time;
    totals.longest_thread = location;
    calls[regions[region].name].merge(totals);
    has_untraceable_calls |= regions[region].role == RegionRole::untraceable;
  }
  if (thread.useful > 0 || thread.mpi_call_count > 0 || thread.faults.doubtful_useful > 0)
    threads[location] = thread;
}

void TraceWork::merge(TraceWork&& other) {
  threads.merge(other.threads);
  for (const auto& [name, totals] : other.calls) calls[name].merge(totals);
  has_untraceable_calls |= other.has_untraceable_calls;
}

}  // namespace headroom::efficiency
