#include "io/export/chrome_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/calls/rows.hpp"
#include "analysis/threads/rows.hpp"

namespace headroom {
namespace {

class TraceEvents {
 public:
  using Json = nlohmann::ordered_json;

  /// Times are rounded to whole microseconds at both ends, so that slices which nest or abut still do.
  void slice(const std::string& process, const std::string& track, const std::string& name, double begin_s,
             double end_s, Json details = Json::object()) {
    if (!(begin_s <= end_s)) return;
    const std::int64_t begin_us = std::llround(1e6 * begin_s);
    const auto [pid, tid] = ids_of(process, track);
    events_.push_back({{"name", name},
                       {"ph", "X"},
                       {"pid", pid},
                       {"tid", tid},
                       {"ts", begin_us},
                       {"dur", std::llround(1e6 * end_s) - begin_us},
                       {"args", std::move(details)}});
  }

  void counter(const std::string& process, const std::string& name, double time_s, double value) {
    events_.push_back({{"name", name},
                       {"ph", "C"},
                       {"pid", pid_of(process)},
                       {"ts", std::llround(1e6 * time_s)},
                       {"args", {{"value", value}}}});
  }

  std::string text() const {
    return Json{{"traceEvents", events_}}.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  }

 private:
  std::size_t pid_of(const std::string& process) {
    const auto [entry, is_new] = pids_.try_emplace(process, pids_.size() + 1);
    if (is_new)
      events_.push_back(
          {{"name", "process_name"}, {"ph", "M"}, {"pid", entry->second}, {"args", {{"name", process}}}});
    return entry->second;
  }

  std::pair<std::size_t, std::size_t> ids_of(const std::string& process, const std::string& track) {
    const std::size_t pid = pid_of(process);
    const auto [entry, is_new] = tids_.try_emplace({pid, track}, tids_.size() + 1);
    if (is_new)
      events_.push_back({{"name", "thread_name"},
                         {"ph", "M"},
                         {"pid", pid},
                         {"tid", entry->second},
                         {"args", {{"name", track}}}});
    return {pid, entry->second};
  }

  Json events_ = Json::array();
  std::map<std::string, std::size_t> pids_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> tids_;
};

void add_states(const std::vector<ActivityRow>& stretches, TraceEvents& events) {
  constexpr std::array<std::pair<std::int64_t ActivityRow::*, const char*>, 4> states{
      {{&ActivityRow::work_pct, "running"},
       {&ActivityRow::mpi_pct, "in MPI"},
       {&ActivityRow::spin_pct, "spinning"},
       {&ActivityRow::wait_pct, "waiting"}}};
  for (const ActivityRow& stretch : stretches) {
    TraceEvents::Json details;
    for (const auto& [column, name] : states)
      details[std::string(column_name(column))] = as_real(stretch.*column);
    if (!stretch.call.empty()) details["call"] = stretch.call;
    if (!stretch.function.empty()) details["function"] = stretch.function;
    const auto [column, name] =
        std::ranges::max(states, {}, [&](const auto& state) { return stretch.*state.first; });
    if (stretch.*column > 0)
      events.slice("Timeline", stretch.track, name, stretch.begin_s, stretch.end_s, std::move(details));
  }
}

/// The slices of one track must nest, so what overlaps goes to further tracks: "GPU 0 (2)". Only a thread's
/// tasks lie inside each other; kernels and frames run side by side.
void add_intervals(std::vector<IntervalRow> intervals, TraceEvents& events) {
  std::erase_if(intervals, [](const IntervalRow& row) { return !(row.begin_s <= row.end_s); });
  std::map<std::string, std::size_t> order;
  for (const IntervalRow& row : intervals) order.try_emplace(row.track, order.size());
  std::ranges::stable_sort(intervals, {}, [&](const IntervalRow& row) {
    return std::tuple(order.at(row.track), row.begin_s, -row.end_s);
  });
  // For each lane of a track, the ends of its open slices, the innermost last.
  std::map<std::string, std::vector<Reals>> lanes_of_track;
  for (const IntervalRow& interval : intervals) {
    const std::string& track = interval.track;
    const double begin_s = interval.begin_s;
    const double end_s = interval.end_s;
    const bool may_nest = !is_absent(interval.tid);
    std::vector<Reals>& lanes = lanes_of_track[track];
    std::size_t lane = 0;
    for (; lane < lanes.size(); ++lane) {
      Reals& ends_s = lanes[lane];
      while (!ends_s.empty() && ends_s.back() <= begin_s) ends_s.pop_back();
      if (ends_s.empty() || (may_nest && end_s <= ends_s.back())) break;
    }
    if (lane == lanes.size()) lanes.emplace_back();
    lanes[lane].push_back(end_s);
    events.slice("Tasks, frames and GPU work", lane == 0 ? track : fmt::format("{} ({})", track, lane + 1),
                 interval.name, begin_s, end_s);
  }
}

void add_call_tree(const std::vector<TopDownRow>& top_down, TraceEvents& events) {
  std::vector<std::pair<double, double>> room{
      {0, std::numeric_limits<double>::infinity()}};  // left at each depth
  for (const TopDownRow& node : top_down) {
    room.resize(static_cast<std::size_t>(node.depth) + 1);
    const double begin_s = room.back().first;
    const double end_s = room.back().first = std::min(begin_s + node.total_s, room.back().second);
    room.emplace_back(begin_s, end_s);
    events.slice("Call tree (CPU time, not in time order)", "all threads", node.function, begin_s, end_s,
                 {{"module", node.module}});
  }
}

}  // namespace

std::string chrome_trace(const Tables& tables, const std::string& run) {
  TraceEvents events;
  for (const TimelineUsageRow& bin : tables.rows<TimelineUsageRow>(run))
    events.counter("Timeline", "CPU usage", bin.begin_s, bin.effective_cpus);
  add_states(tables.rows<ActivityRow>(run), events);
  add_intervals(tables.rows<IntervalRow>(run), events);
  add_call_tree(tables.rows<TopDownRow>(run), events);
  return events.text();
}

}  // namespace headroom
