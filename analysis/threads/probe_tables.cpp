#include "analysis/threads/probe_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/resources/rows.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/threads/probed_places.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/threads/run_clock.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_probe_rows = 500;

double in_seconds(std::uint64_t ns) { return static_cast<double>(ns) / 1e9; }

struct NamedCall {
  CallKind kind = CallKind::wait;
  std::string function;
  std::string caller;
  std::string source;
  std::string stack;

  auto operator<=>(const NamedCall&) const = default;
};

/// Innermost first, with the frames that the call trees would show.
std::string stack_text(const SampledRun& run, const ProbedCall& call, StackMode mode) {
  std::vector<std::string_view> names;
  bool is_called_by_user_code = false;
  for (const ProbedPlace& caller : std::views::reverse(call.callers)) {
    const SampledFunction& function = run.functions.at(function_of(caller));
    const bool is_user = is_user_code(function.category);
    if (function.name == "main" && mode != StackMode::all) names.clear();
    if (is_user || mode == StackMode::all || function.name == truncated_stack_name ||
        (mode == StackMode::user_plus_one && is_called_by_user_code))
      names.emplace_back(function.name);
    is_called_by_user_code = is_user;
  }
  return fmt::format("{}", fmt::join(names.rbegin(), names.rend(), " <- "));
}

auto length_of(const Durations& durations) { return std::pair(durations.sum_ns, durations.count); }
auto length_of(const CallSums& sums) { return length_of(sums.durations); }

template <class Key, class Sums>
std::vector<std::pair<Key, Sums>> longest_first(const std::map<Key, Sums>& by_key) {
  std::vector<std::pair<Key, Sums>> rows(by_key.begin(), by_key.end());
  std::ranges::stable_sort(rows, std::greater{}, [](const auto& row) { return length_of(row.second); });
  return rows;
}

/// Stacks without user code are those of the runtimes' helper threads, which wait for as long as they live.
/// Those that use files are kept, and shown whole.
std::vector<std::pair<NamedCall, CallSums>> named_calls(const SampledRun& run, const InspectedCode& code,
                                                        StackMode mode) {
  std::map<NamedCall, CallSums> by_name;
  for (const auto& [call, sums] : run.probed.calls) {
    const ProbedPlace* caller = user_caller(run, call);
    if (!caller && mode != StackMode::all && call.kind < CallKind::file_read) continue;
    by_name[{call.kind, call.function, caller ? run.functions.at(function_of(*caller)).name : "",
             caller ? source_line_of(code, *caller) : "",
             stack_text(run, call, caller ? mode : StackMode::all)}] += sums;
  }
  return longest_first(by_name);
}

std::array<Table, 3> call_tables(const SampledRun& run, const InspectedCode& code, StackMode mode) {
  std::vector<WaitRow> waits;
  std::vector<CreationRow> creations;
  std::vector<FileCallRow> file_calls;
  std::map<CallKind, std::size_t> rows_of_kind;
  for (const auto& [call, sums] : named_calls(run, code, mode)) {
    const Durations& durations = sums.durations;
    if (++rows_of_kind[call.kind] > most_probe_rows) continue;
    if (call.kind == CallKind::wait) {
      waits.push_back({.function = call.function,
                       .caller = call.caller,
                       .source = call.source,
                       .count = durations.count,
                       .wait_s = in_seconds(durations.sum_ns),
                       .longest_s = in_seconds(durations.longest_ns),
                       .callers = call.stack});
    } else if (call.kind >= CallKind::file_read) {
      file_calls.push_back({.function = call.function,
                            .caller = call.caller,
                            .source = call.source,
                            .read_bytes = call.kind == CallKind::file_read ? sums.bytes : 0,
                            .write_bytes = call.kind == CallKind::file_write ? sums.bytes : 0,
                            .time_s = in_seconds(durations.sum_ns),
                            .calls = durations.count,
                            .callers = call.stack});
    } else {
      creations.push_back({.kind = call.kind == CallKind::thread_creation ? "thread" : "lock",
                           .function = call.function,
                           .caller = call.caller,
                           .source = call.source,
                           .count = durations.count,
                           .callers = call.stack});
    }
  }
  return {waits, creations, file_calls};
}

Table itt_tasks_table(const MarkedTimes& marked) {
  std::vector<IttTaskRow> rows;
  const auto tasks = longest_first(marked.tasks);
  for (const auto& [name, durations] : tasks | std::views::take(most_probe_rows)) {
    rows.push_back({.domain = name.first,
                    .task = name.second,
                    .count = durations.count,
                    .time_s = in_seconds(durations.sum_ns),
                    .shortest_s = in_seconds(durations.shortest_ns),
                    .longest_s = in_seconds(durations.longest_ns)});
  }
  return rows;
}

std::array<Table, 2> frame_tables(const MarkedTimes& marked, const HotspotOptions& options) {
  const double good_frames_per_s = options.frame_thresholds[0];
  const double fast_frames_per_s = options.frame_thresholds[1];
  constexpr std::array<std::string_view, 3> speeds{"slow", "good", "fast"};

  std::vector<IttFrameRow> frames;
  std::vector<FrameRateRow> rates;
  std::map<std::string, Durations> totals;
  for (const auto& [domain, by_bin] : marked.frames) {
    for (const auto& [bin, durations] : by_bin) totals[domain] += durations;
  }
  const auto domains = longest_first(totals);
  for (const auto& [domain, all] : domains | std::views::take(most_probe_rows)) {
    std::array<std::uint64_t, speeds.size()> counts{};
    for (const auto& [bin, durations] : std::views::reverse(marked.frames.at(domain))) {
      const auto rate_at = [](unsigned edge) { return 1e9 / static_cast<double>(duration_edges_ns[edge]); };
      const std::size_t speed = rate_at(bin) >= fast_frames_per_s   ? 2
                                : rate_at(bin) >= good_frames_per_s ? 1
                                                                    : 0;
      counts[speed] += durations.count;
      rates.push_back({.domain = domain,
                       .from_per_s = rate_at(bin),
                       .to_per_s = bin == 0 ? absent : rate_at(bin - 1),
                       .frames = durations.count,
                       .class_ = std::string(speeds[speed])});
    }
    const double time_s = in_seconds(all.sum_ns);
    frames.push_back({.domain = domain,
                      .frames = all.count,
                      .time_s = time_s,
                      .frames_per_s = time_s > 0 ? static_cast<double>(all.count) / time_s : absent,
                      .slow = counts[0],
                      .good = counts[1],
                      .fast = counts[2]});
  }
  const Table described = Table(frames)
                              .with_description(column_name(&IttFrameRow::slow),
                                                fmt::format("frames below {} a second", good_frames_per_s))
                              .with_description(column_name(&IttFrameRow::good),
                                                fmt::format("frames from {} a second", good_frames_per_s))
                              .with_description(column_name(&IttFrameRow::fast),
                                                fmt::format("frames from {} a second", fast_frames_per_s));
  return {described, rates};
}

std::string track_of(const ProbedInterval& interval) {
  return interval.kind == MarkKind::task ? fmt::format("rank {} thread {}", interval.rank, interval.tid)
         : interval.kind == MarkKind::frame
             ? fmt::format("rank {} frames of {}", interval.rank, interval.name)
             : fmt::format("rank {} pauses", interval.rank);
}

Table marked_intervals_table(const SampledRun& run) {
  std::vector<IntervalRow> rows;
  std::vector<ProbedInterval> intervals = run.probed.intervals;
  // They are the longest first, so a task comes before those that begin with it and lie inside it.
  std::ranges::stable_sort(intervals, {}, [](const ProbedInterval& each) {
    return std::tuple(each.rank, each.kind, each.kind == MarkKind::task ? each.tid : 0, each.begin_ns);
  });
  const RunClock clock(run, most_activity_bins, 0);
  for (const ProbedInterval& interval : intervals) {
    if (!run.ranks.contains(interval.rank)) continue;
    const std::uint64_t start_ns = clock.spans().at(run.ranks.at(interval.rank).clock).begin_ns;
    const auto from_start = [&](std::uint64_t ns) { return in_seconds(ns - std::min(ns, start_ns)); };
    rows.push_back({.track = track_of(interval),
                    .rank = as_real(interval.rank),
                    .tid = interval.kind == MarkKind::task ? static_cast<double>(interval.tid) : absent,
                    .name = interval.name,
                    .begin_s = from_start(interval.begin_ns),
                    .end_s = from_start(interval.begin_ns + interval.duration_ns)});
  }
  return rows;
}

}  // namespace

Tables probe_tables(const std::string& run_id, const SampledRun& run, const InspectedCode& code,
                    const HotspotOptions& options) {
  Tables tables;
  const auto add = [&](const Table& table) {
    if (table.size() > 0) tables.add(of_run(run_id, table));
  };
  if (!run.probed.intervals.empty()) add(marked_intervals_table(run));
  if (!run.matches_probe_sums()) return tables;
  std::ranges::for_each(call_tables(run, code, options.stack_mode), add);
  tables.add(mark_tables(run_id, run.probed, options));
  return tables;
}

Tables mark_tables(const std::string& run, const MarkedTimes& marked, const HotspotOptions& options) {
  Tables tables;
  if (!marked.tasks.empty()) tables.add(of_run(run, itt_tasks_table(marked)));
  if (marked.frames.empty()) return tables;
  for (const Table& table : frame_tables(marked, options)) tables.add(of_run(run, table));
  return tables;
}

}  // namespace headroom
