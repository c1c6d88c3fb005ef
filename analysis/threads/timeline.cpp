#include "analysis/threads/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/threads/rows.hpp"
#include "analysis/threads/run_clock.hpp"
#include "analysis/threads/working_threads.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_timeline_rows = 1024;

/// Adds a thread's seconds in each bin to the row.
void add_to_row(const ThreadSummary& thread, const RankSummary& rank, const RunClock& clock,
                TimelineRow& row) {
  const std::uint64_t first_bin = clock.first_bin(rank.clock);
  const TimeSpan life = thread.has_lifetime ? thread.seen : rank.span;
  TimeSeries alive(life, clock.bin_bits());
  alive.add(life.begin_ns, life.end_ns, 1);
  const auto add = [&](const TimeSeries& series, Reals& seconds) {
    seconds.resize(clock.bins());
    for (std::size_t bin = 0; bin < clock.bins(); ++bin)
      seconds[bin] += 1e-9 * static_cast<double>(series.ns_in_bin(first_bin + bin));
  };
  add(alive, row.alive);
  for (std::size_t activity = 0; activity < row.by_activity.size(); ++activity)
    add(thread.activity[activity].widened(clock.bin_bits()), row.by_activity[activity]);
}

/// A sample stands for a whole period, so a bin may hold a little more than its width.
void turn_into_shares(const Reals& edges_s, TimelineRow& row) {
  for (std::size_t bin = 0; bin < row.alive.size(); ++bin) {
    const double capacity_s = (edges_s[bin + 1] - edges_s[bin]) * row.threads;
    const double busy_s = row.by_activity[0][bin] + row.by_activity[1][bin] + row.by_activity[2][bin];
    row.alive[bin] = std::min(std::max(row.alive[bin], busy_s) / capacity_s, 1.0);
    for (Reals& shares : row.by_activity) shares[bin] /= std::max(capacity_s, busy_s);
  }
}

}  // namespace

void finish_timeline(Timeline& timeline) {
  const std::size_t bins = timeline.edges_s.size() - 1;
  std::erase_if(timeline.rows, [](const TimelineRow& row) { return row.threads == 0; });
  timeline.effective_cpus.resize(bins);
  for (TimelineRow& row : timeline.rows) {
    turn_into_shares(timeline.edges_s, row);
    for (std::size_t bin = 0; bin < bins; ++bin)
      timeline.effective_cpus[bin] +=
          row.threads * row.by_activity[static_cast<std::size_t>(Activity::work)][bin];
  }
}

Timeline timeline_of(const SampledRun& run) {
  Timeline timeline;
  const RunClock clock(run, most_activity_bins, 0);
  if (run.effective_by_clock.empty() || clock.bins() == 0) return timeline;
  for (std::size_t edge = 0; edge <= clock.bins(); ++edge) timeline.edges_s.push_back(clock.edge_s(edge));

  std::size_t thread_count = 0;
  for (const auto& [rank, summary] : run.ranks) {
    const auto [working, drivers] = thread_roles(summary);
    thread_count += working.size() + drivers.size();
  }
  const std::size_t ranks_a_row =
      thread_count <= most_timeline_rows ? 0 : (run.ranks.size() - 1) / most_timeline_rows + 1;
  for (std::size_t ranks_done = 0; const auto& [rank, summary] : run.ranks) {
    if (ranks_a_row > 0 && ranks_done++ % ranks_a_row == 0)
      timeline.rows.push_back({.rank = rank, .threads = 0});
    const auto [working, drivers] = thread_roles(summary);
    for (const auto& [tid, thread] : summary.threads) {
      if (std::ranges::find(working, &thread) == working.end() && !drivers.contains(&thread)) continue;
      if (ranks_a_row == 0) timeline.rows.push_back({.rank = rank, .tid = tid, .threads = 0});
      TimelineRow& row = timeline.rows.back();
      row.label = ranks_a_row == 0   ? fmt::format("rank {} · {}", rank, tid)
                  : row.rank == rank ? fmt::format("rank {}", rank)
                                     : fmt::format("ranks {}-{}", row.rank, rank);
      ++row.threads;
      add_to_row(thread, summary, clock, row);
    }
  }
  finish_timeline(timeline);
  return timeline;
}

Table timeline_table(const Timeline& timeline) {
  std::vector<ActivityRow> rows;
  for (const TimelineRow& row : timeline.rows) {
    // Rounding the running total keeps the parts from adding up to more than the whole.
    const auto parts_pct = [&](std::size_t bin) {
      std::array<std::int64_t, 4> parts{};
      double total = 0;
      std::int64_t given_pct = 0;
      for (std::size_t part = 0; part < parts.size(); ++part) {
        total = part < row.by_activity.size() ? total + row.by_activity[part][bin]
                                              : std::max(row.alive[bin], total);
        given_pct += parts[part] = 5 * std::llround(20 * total) - given_pct;
      }
      return parts;
    };
    for (std::size_t first = 0, end = 0; first < row.alive.size(); first = end) {
      const std::array<std::int64_t, 4> parts = parts_pct(first);
      while (end < row.alive.size() && parts_pct(end) == parts) ++end;
      rows.push_back({.track = row.label,
                      .rank = as_real(row.rank),
                      .tid = row.tid == 0 ? absent : static_cast<double>(row.tid),
                      .begin_s = timeline.edges_s[first],
                      .end_s = timeline.edges_s[end],
                      .work_pct = parts[0],
                      .mpi_pct = parts[1],
                      .spin_pct = parts[2],
                      .wait_pct = parts[3]});
    }
  }
  return rows;
}

Table timeline_usage_table(const Timeline& timeline) {
  std::vector<TimelineUsageRow> rows;
  for (std::size_t bin = 0; bin < timeline.effective_cpus.size(); ++bin)
    rows.push_back({.begin_s = timeline.edges_s[bin],
                    .end_s = timeline.edges_s[bin + 1],
                    .effective_cpus = timeline.effective_cpus[bin]});
  return rows;
}

}  // namespace headroom
