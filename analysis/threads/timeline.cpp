#include "analysis/threads/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "analysis/threads/lanes.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/threads/run_clock.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_timeline_rows = 1024;

void add_to_row(const ThreadSummary& thread, const RankSummary& rank, const RunClock& clock,
                TimelineSums::Row& row) {
  const std::uint64_t first_bin = clock.first_bin(rank.clock);
  const TimeSpan life = life_of(thread, rank);
  TimeSeries alive(life, clock.bin_bits());
  if (rank.left_out_ns == 0) alive.add(life.begin_ns, life.end_ns, 1);
  for (const TimeSpan& counted : rank.counted)
    alive.add(std::max(counted.begin_ns, life.begin_ns), std::min(counted.end_ns, life.end_ns), 1);
  for (std::size_t kind = 0; kind < row.ns.size(); ++kind) {
    const TimeSeries series =
        kind < thread.activity.size() ? thread.activity[kind].widened(clock.bin_bits()) : alive;
    row.ns[kind].resize(clock.bins());
    for (std::size_t bin = 0; bin < clock.bins(); ++bin)
      row.ns[kind][bin] += series.ns_in_bin(first_bin + bin);
  }
  for (const auto& [call, fine] : thread.mpi_calls) {
    const TimeSeries series = fine.widened(clock.bin_bits());
    std::vector<std::uint64_t> ns(clock.bins());
    for (std::size_t bin = 0; bin < clock.bins(); ++bin) ns[bin] = series.ns_in_bin(first_bin + bin);
    row.add_to_call(call, ns);
  }
}

/// By bin.
Texts longest_calls(const TimelineSums::Row& row, std::size_t bins) {
  Texts calls(row.ns_by_call.empty() ? 0 : bins);
  for (std::size_t bin = 0; bin < calls.size(); ++bin) {
    const auto& [call, ns] =
        *std::ranges::max_element(row.ns_by_call, {}, [&](const auto& entry) { return entry.second[bin]; });
    if (ns[bin] > 0) calls[bin] = call;
  }
  return calls;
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

void TimelineSums::Row::add_to_call(const std::string& call, const std::vector<std::uint64_t>& more_ns) {
  std::vector<std::uint64_t>& sums_ns = ns_by_call.try_emplace(call, more_ns.size()).first->second;
  std::ranges::transform(sums_ns, more_ns, sums_ns.begin(), std::plus{});
}

void TimelineSums::merge(TimelineSums&& other) {
  rows.merge(other.rows);
  for (const auto& [key, more] : other.rows) {
    Row& row = rows.at(key);
    row.last_rank = std::max(row.last_rank, more.last_rank);
    row.threads += more.threads;
    for (std::size_t kind = 0; kind < row.ns.size(); ++kind)
      std::ranges::transform(row.ns[kind], more.ns[kind], row.ns[kind].begin(), std::plus{});
    for (const auto& [call, ns] : more.ns_by_call) row.add_to_call(call, ns);
  }
}

TimelineLayout::TimelineLayout(const SampledRun& part)
    : spans_(spans_by_clock(part)), has_activity_(!part.effective_by_clock.empty()) {
  for (const auto& [rank, summary] : part.ranks) {
    ranks_.push_back(rank);
    for (const auto& [tid, thread] : summary.threads) {
      if ((thread.is_working || thread.share_as_driver) && (thread.lane == 0 || thread.lane == tid))
        ++working_threads_;
    }
  }
}

void TimelineLayout::merge(TimelineLayout&& other) {
  for (const auto& [clock, span] : other.spans_) spans_[clock].cover(span);
  const auto middle = ranks_.insert(ranks_.end(), other.ranks_.begin(), other.ranks_.end());
  std::inplace_merge(ranks_.begin(), middle, ranks_.end());
  working_threads_ += other.working_threads_;
  has_activity_ = has_activity_ || other.has_activity_;
}

TimelineSums TimelineLayout::take_activity(SampledRun& part) const {
  const RunClock clock(spans_, most_activity_bins, 0);
  TimelineSums sums;
  for (auto& [rank, summary] : part.ranks) {
    const auto place = static_cast<std::size_t>(std::ranges::lower_bound(ranks_, rank) - ranks_.begin());
    const int first_rank = ranks_[place - place % ((ranks_.size() - 1) / most_timeline_rows + 1)];
    for (auto& [tid, thread] : summary.threads) {
      if (has_activity_ && (thread.is_working || thread.share_as_driver)) {
        TimelineSums::Row& row = sums.rows[working_threads_ > most_timeline_rows
                                               ? std::pair(first_rank, 0U)
                                               : std::pair(rank, thread.lane != 0 ? thread.lane : tid)];
        row.last_rank = rank;
        if (thread.lane == 0 || thread.lane == tid) ++row.threads;
        add_to_row(thread, summary, clock, row);
      }
      thread.activity = {};
      thread.mpi_calls.clear();
    }
    summary.counted = std::vector<TimeSpan>();
  }
  return sums;
}

Timeline TimelineLayout::timeline_of(TimelineSums sums) const {
  Timeline timeline;
  const RunClock clock(spans_, most_activity_bins, 0);
  if (!has_activity_ || clock.bins() == 0) return timeline;
  for (std::size_t edge = 0; edge <= clock.bins(); ++edge) timeline.edges_s.push_back(clock.edge_s(edge));
  for (auto& [key, sum] : sums.rows) {
    const auto [rank, tid] = key;
    TimelineRow& row = timeline.rows.emplace_back(
        working_threads_ <= most_timeline_rows ? fmt::format("rank {} · {}", rank, tid)
        : sum.last_rank == rank                ? fmt::format("rank {}", rank)
                                               : fmt::format("ranks {}-{}", rank, sum.last_rank),
        rank, tid, sum.threads);
    row.calls = longest_calls(sum, clock.bins());
    for (std::size_t kind = 0; kind < sum.ns.size(); ++kind) {
      Reals& seconds = kind < row.by_activity.size() ? row.by_activity[kind] : row.alive;
      seconds.reserve(clock.bins());
      for (const std::uint64_t ns : std::exchange(sum.ns[kind], {})) seconds.push_back(1e-9 * as_real(ns));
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
    const auto call_in = [&](std::size_t bin) {
      return bin < row.calls.size() ? std::string_view(row.calls[bin]) : "";
    };
    for (std::size_t first = 0, end = 0; first < row.alive.size(); first = end) {
      const std::array<std::int64_t, 4> parts = parts_pct(first);
      while (end < row.alive.size() && parts_pct(end) == parts && call_in(end) == call_in(first)) ++end;
      rows.push_back({.track = row.label,
                      .rank = as_real(row.rank),
                      .tid = row.tid == 0 ? absent : static_cast<double>(row.tid),
                      .begin_s = timeline.edges_s[first],
                      .end_s = timeline.edges_s[end],
                      .work_pct = parts[0],
                      .mpi_pct = parts[1],
                      .spin_pct = parts[2],
                      .wait_pct = parts[3],
                      .call = std::string(call_in(first))});
    }
  }
  return rows;
}

Table timeline_usage_table(const Timeline& timeline) {
  std::vector<TimelineUsageRow> rows;
  rows.reserve(timeline.effective_cpus.size());
  for (std::size_t bin = 0; bin < timeline.effective_cpus.size(); ++bin)
    rows.push_back({.begin_s = timeline.edges_s[bin],
                    .end_s = timeline.edges_s[bin + 1],
                    .effective_cpus = timeline.effective_cpus[bin]});
  return rows;
}

}  // namespace headroom
