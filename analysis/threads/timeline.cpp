#include "analysis/threads/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

#include "analysis/threads/rows.hpp"
#include "analysis/threads/run_clock.hpp"

namespace headroom {
namespace {

constexpr std::size_t most_timeline_rows = 1024;

/// Shares of `capacity`, by TrackState. A sample stands for a whole period, so a bin may hold a little more
/// than its width.
std::array<double, 4> state_shares(const TrackSums::StateTimes& times, double capacity) {
  const auto [work, mpi, runtime, alive] = times;
  const double busy = as_real(work) + as_real(mpi) + as_real(runtime);
  const double whole = std::max(capacity, busy);
  return {as_real(work) / whole, as_real(mpi) / whole, as_real(runtime) / whole,
          std::min(std::max(as_real(alive), busy) / capacity, 1.0)};
}

/// Work, MPI, spin and waiting. Rounding the running total keeps them from adding up to more than the whole.
std::array<std::int64_t, 4> rounded_states_pct(const std::array<double, 4>& shares, std::int64_t step_pct) {
  std::array<std::int64_t, 4> parts{};
  double total = 0;
  std::int64_t given_pct = 0;
  for (std::size_t part = 0; part < parts.size(); ++part) {
    total = part + 1 < parts.size() ? total + shares[part] : std::max(shares[part], total);
    given_pct += parts[part] = step_pct * std::llround(100 / as_real(step_pct) * total) - given_pct;
  }
  return parts;
}

std::map<TrackLabel, std::string> spelled_labels(const RunTimeline& timeline,
                                                 const std::vector<FunctionProfile>& qualified) {
  // Qualifying changes the file of the origin.
  const auto identity_of = [](const FunctionPlace& place) {
    const FunctionOrigin& origin = place.origin;
    return std::tie(place.module, place.name, place.symbol, place.source.file, origin.parameters,
                    origin.owner, origin.line, origin.unit, origin.address);
  };
  std::map<decltype(identity_of(FunctionPlace())), const std::string*> qualifiers;
  for (const FunctionProfile& function : qualified) {
    if (!function.place.qualifier.empty())
      qualifiers.emplace(identity_of(function.place), &function.place.qualifier);
  }
  std::map<TrackLabel, std::string> texts = timeline.sums.names.texts;
  for (const auto& [label, place] : timeline.functions) {
    const auto found = qualifiers.find(identity_of(place));
    texts[label] = found == qualifiers.end() ? place.name : qualified_name(place.name, *found->second);
  }
  std::erase_if(texts, [](const auto& entry) { return entry.second == "[unknown]"; });
  return texts;
}

/// For each bin; never null.
std::vector<const std::string*> longest_texts(const std::vector<LabelledTime>& times, std::size_t bins,
                                              const std::map<TrackLabel, std::string>& texts) {
  static const std::string none;
  std::vector<const std::string*> longest;
  longest.reserve(bins);
  for (const TrackLabel label : longest_labels(times, bins)) {
    const auto found = texts.find(label);
    longest.push_back(found == texts.end() ? &none : &found->second);
  }
  return longest;
}

}  // namespace

TrackLabel TrackNames::label_of(const std::string& text) {
  if (text.empty()) return unknown_label;
  return texts.try_emplace(std::hash<std::string>()(text), text).first->first;
}

TrackLabel TrackNames::label_of(const CodeAddress& function) {
  const std::string key = fmt::format("{:x}+{:x}", function.module, function.address);
  return code.try_emplace(std::hash<std::string>()(key), function).first->first;
}

void TimelineSums::Row::add(Row&& other) {
  if (sums.states.empty()) {
    *this = std::move(other);
    return;
  }
  last_rank = std::max(last_rank, other.last_rank);
  threads += other.threads;
  sums.add(other.sums);
  usage.add(other.usage);
}

void TimelineSums::merge(TimelineSums&& other) {
  for (auto& [key, row] : other.rows) rows[key].add(std::move(row));
  names.texts.merge(other.names.texts);
  names.code.merge(other.names.code);
}

TimelineLayout::TimelineLayout(const ThreadTracks& part)
    : spans_(part.spans),
      fewest_bin_bits_(part.fewest_bin_bits),
      most_cells_(part.most_cells),
      has_usage_(part.wants_usage) {
  for (const ThreadTracks::Thread& thread : part.threads) {
    ranks_.insert(thread.rank);
    if (thread.is_first_of_lane) ++lanes_;
    fewest_bin_bits_ = std::max(fewest_bin_bits_, thread.sums.bin_bits);
  }
}

void TimelineLayout::merge(TimelineLayout&& other) {
  for (const auto& [clock, span] : other.spans_) spans_[clock].cover(span);
  ranks_.merge(other.ranks_);
  lanes_ += other.lanes_;
  fewest_bin_bits_ = std::max(fewest_bin_bits_, other.fewest_bin_bits_);
}

unsigned TimelineLayout::bin_bits() const {
  unsigned bits = fewest_bin_bits_;
  for (const auto& [clock, span] : spans_) bits = std::max(bits, track_bin_bits(span, lanes_, most_cells_));
  return bits;
}

TimelineSums TimelineLayout::sums_of(ThreadTracks part) const {
  const RunClock clock(spans_, bin_bits());
  const RunClock usage_clock(spans_, most_activity_bins, 0);
  const std::vector<int> ranks(ranks_.begin(), ranks_.end());
  TimelineSums sums{.names = std::move(part.names)};
  if (clock.bins() == 0) return sums;
  for (ThreadTracks::Thread& thread : part.threads) {
    TrackSums own = std::move(thread.sums);
    const auto on_axis_of = [&](const RunClock& axis) {
      return own.on_axis(axis.bin_bits(), axis.first_bin(thread.clock), axis.bins());
    };
    TimelineSums::Row row{thread.rank, thread.is_first_of_lane ? 1 : 0, on_axis_of(clock)};
    own.calls.clear();
    own.functions.clear();
    if (has_usage_) row.usage = on_axis_of(usage_clock);
    const auto place = static_cast<std::size_t>(std::ranges::lower_bound(ranks, thread.rank) - ranks.begin());
    const int first_rank = ranks[place - place % ((ranks.size() - 1) / most_timeline_rows + 1)];
    sums.rows[lanes_ > most_timeline_rows ? std::pair(first_rank, std::int64_t{0})
                                          : std::pair(thread.rank, thread.tid)]
        .add(std::move(row));
  }
  return sums;
}

RunTimeline TimelineLayout::timeline_of(TimelineSums sums) const {
  std::erase_if(sums.rows, [](const auto& entry) { return entry.second.threads == 0; });
  RunTimeline timeline{.sums = std::move(sums)};
  if (timeline.sums.rows.empty()) return timeline;
  const RunClock clock(spans_, bin_bits());
  for (std::size_t edge = 0; edge <= clock.bins(); ++edge) timeline.edges.push_back(clock.edge_ns(edge));
  if (!has_usage_) return timeline;

  const RunClock usage_clock(spans_, most_activity_bins, 0);
  timeline.usage_edges_s.push_back(0);
  for (std::size_t bin = 0; bin < usage_clock.bins(); ++bin) {
    const double width_ns = as_real(usage_clock.edge_ns(bin + 1) - usage_clock.edge_ns(bin));
    double cpus = 0;
    for (const auto& [key, row] : timeline.sums.rows)
      cpus += row.threads * state_shares(row.usage.states[bin], width_ns * row.threads).front();
    timeline.effective_cpus.push_back(cpus);
    timeline.usage_edges_s.push_back(usage_clock.edge_s(bin + 1));
  }
  return timeline;
}

Table timeline_table(const RunTimeline& timeline, const std::vector<FunctionProfile>& qualified) {
  const std::map<TrackLabel, std::string> texts = spelled_labels(timeline, qualified);
  const std::vector<std::uint64_t>& edges = timeline.edges;
  std::vector<ActivityRow> rows;
  for (const auto& [key, row] : timeline.sums.rows) {
    const auto [rank, tid] = key;
    const std::string track = tid != 0                ? fmt::format("rank {} · {}", rank, tid)
                              : row.last_rank == rank ? fmt::format("rank {}", rank)
                                                      : fmt::format("ranks {}-{}", rank, row.last_rank);
    const std::size_t bins = row.sums.states.size();
    const std::vector<const std::string*> calls = longest_texts(row.sums.calls, bins, texts);
    const std::vector<const std::string*> functions = longest_texts(row.sums.functions, bins, texts);
    std::array<std::int64_t, 4> parts_before{};
    for (std::size_t bin = 0; bin < bins; ++bin) {
      const double capacity = as_real(edges[bin + 1] - edges[bin]) * row.threads;
      const std::array<std::int64_t, 4> parts =
          rounded_states_pct(state_shares(row.sums.states[bin], capacity), timeline.step_pct);
      if (bin == 0 || parts != parts_before || *calls[bin] != rows.back().call ||
          *functions[bin] != rows.back().function) {
        rows.push_back({.track = track,
                        .rank = as_real(rank),
                        .tid = tid == 0 ? absent : as_real(tid),
                        .begin_s = timeline.seconds(as_real(edges[bin])),
                        .work_pct = parts[0],
                        .mpi_pct = parts[1],
                        .spin_pct = parts[2],
                        .wait_pct = parts[3],
                        .call = *calls[bin],
                        .function = *functions[bin]});
      }
      rows.back().end_s = timeline.seconds(as_real(edges[bin + 1]));
      parts_before = parts;
    }
  }
  return rows;
}

Table timeline_usage_table(const RunTimeline& timeline) {
  std::vector<TimelineUsageRow> rows;
  rows.reserve(timeline.effective_cpus.size());
  for (std::size_t bin = 0; bin < timeline.effective_cpus.size(); ++bin)
    rows.push_back({.begin_s = timeline.usage_edges_s[bin],
                    .end_s = timeline.usage_edges_s[bin + 1],
                    .effective_cpus = timeline.effective_cpus[bin]});
  return rows;
}

}  // namespace headroom
