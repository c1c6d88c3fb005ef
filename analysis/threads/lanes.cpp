#include "analysis/threads/lanes.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace headroom {
namespace {

/// A thread that only waits through its short life is none.
bool is_short_worker(const ThreadSummary& thread, const RankSummary& rank) {
  const std::uint64_t life_ns = thread.seen.length_ns();
  if (!thread.has_lifetime || life_ns > rank.span.length_ns() / 10) return false;
  return !thread.scheduling || !thread.stalls.is_empty() ||
         thread.scheduling->on_cpu_ns + thread.scheduling->preempted_ns >= life_ns / 10;
}

/// The fewest that hold 95% of the lives: an exit is often recorded after the next thread has started.
std::size_t lane_count(const std::vector<TimeSpan>& lives) {
  const std::vector<std::uint64_t> ns = ns_by_overlap(lives);
  double all_ns = 0;
  for (const TimeSpan& life : lives) all_ns += static_cast<double>(life.length_ns());
  double overlapping_ns = 0;
  double beyond_ns = 0;
  for (std::size_t count = ns.size() - 1; count > 1; --count) {
    beyond_ns += overlapping_ns += static_cast<double>(ns[count]);
    if (beyond_ns > 0.05 * all_ns) return count;
  }
  return 1;
}

void join(ThreadSummary& member, Lane& lane) {
  ThreadSummary& sum = lane.joined;
  lane.members.push_back(&member);
  member.lane = sum.lane;
  sum.self += member.self;
  std::ranges::transform(sum.category_periods, member.category_periods, sum.category_periods.begin(),
                         std::plus{});
  for (std::size_t activity = 0; activity < sum.activity.size(); ++activity)
    sum.activity[activity].merge(member.activity[activity], most_activity_bins);
  sum.stalls.merge(member.stalls, most_activity_bins);
  sum.lock_waits.merge(member.lock_waits, most_activity_bins);
  for (const auto& [region, time] : member.regions) sum.regions[region].value += time.value;
  for (const auto& [function, period] : member.hottest_functions) sum.hottest_functions[function] += period;
  SchedulingTimes& times = *sum.scheduling;
  if (!sum.seen.is_empty() && member.seen.begin_ns > sum.seen.end_ns)
    times.blocked_ns += member.seen.begin_ns - sum.seen.end_ns;
  times.on_cpu_ns += member.scheduling ? member.scheduling->on_cpu_ns : member.self.period;
  times.blocked_ns += member.scheduling ? member.scheduling->blocked_ns : 0;
  ++times.waits;
  sum.seen.cover(member.seen);
}

}  // namespace

std::vector<Lane> lanes_of(RankSummary& rank) {
  constexpr std::size_t fewest_members = 8;
  std::vector<std::pair<std::uint32_t, ThreadSummary*>> members;
  std::vector<TimeSpan> lives;
  std::uint64_t period = 0;
  std::uint64_t busiest_period = 0;
  for (auto& [tid, thread] : rank.threads) {
    busiest_period = std::max(busiest_period, thread.self.period);
    if (!is_short_worker(thread, rank)) continue;
    members.emplace_back(tid, &thread);
    lives.push_back(thread.seen);
    period += thread.self.period;
  }
  if (members.size() < fewest_members || period < busiest_period / 10) return {};
  std::vector<Lane> lanes(lane_count(lives));
  // A team that is started once is no succession, however short its life.
  if (members.size() < 2 * lanes.size()) return {};
  std::ranges::stable_sort(members, {}, [](const auto& member) { return member.second->seen.begin_ns; });
  for (const auto& [tid, member] : members) {
    Lane& lane =
        *std::ranges::min_element(lanes, {}, [](const Lane& each) { return each.joined.seen.end_ns; });
    if (lane.members.empty())
      lane.joined = {.has_lifetime = true, .scheduling = SchedulingTimes{}, .lane = tid};
    join(*member, lane);
  }
  return lanes;
}

std::vector<std::uint64_t> ns_by_overlap(const std::vector<TimeSpan>& spans) {
  std::vector<std::pair<std::uint64_t, bool>> edges;
  for (const TimeSpan& span : spans) {
    if (span.length_ns() > 0) edges.insert(edges.end(), {{span.begin_ns, true}, {span.end_ns, false}});
  }
  std::ranges::sort(edges);
  std::vector<std::uint64_t> ns(1);
  std::size_t open = 0;
  for (std::size_t edge = 0; edge + 1 < edges.size(); ++edge) {
    open = edges[edge].second ? open + 1 : open - 1;
    ns.resize(std::max(ns.size(), open + 1));
    ns[open] += edges[edge + 1].first - edges[edge].first;
  }
  return ns;
}

}  // namespace headroom
