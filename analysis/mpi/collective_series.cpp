#include "analysis/mpi/collective_series.hpp"

#include <map>
#include <set>
#include <tuple>

#include "analysis/mpi/sorting.hpp"

namespace headroom {
namespace {

bool is_of_team(RegionRole role) { return role == RegionRole::team_barrier || role == RegionRole::fork; }
bool needs_all_members(RegionRole role) {
  return role == RegionRole::barrier || role == RegionRole::all_to_all;
}

struct SeriesKey {
  enum Kind : std::uint32_t { of_communicator, of_team, of_start_and_end };

  CommunicatorId communicator = 0;
  Kind kind = of_communicator;

  static SeriesKey of(const Collective& collective) {
    return {collective.communicator, is_of_team(collective.role)                   ? of_team
                                     : collective.role == RegionRole::start_or_end ? of_start_and_end
                                                                                   : of_communicator};
  }
  auto operator<=>(const SeriesKey&) const = default;
};

/// A map in which the same key is mostly asked for again.
template <class Value>
class BySeries {
 public:
  Value& operator[](const Collective& collective) {
    const SeriesKey key = SeriesKey::of(collective);
    if (!recent_ || recent_->first != key) recent_ = &*values.try_emplace(key).first;
    return recent_->second;
  }

  std::map<SeriesKey, Value> values;

 private:
  std::pair<const SeriesKey, Value>* recent_ = nullptr;
};

/// These take the place of what a source says about the communicators that those calls make and free.
void add_start_and_end(const LinkedRun& run, LinkedLocation& location) {
  LocationEvents& events = location.events;
  std::erase_if(events.collectives, [&](const Collective& collective) {
    if (is_of_team(collective.role)) return false;
    // One whose posting was left out is as good as missing.
    if (collective.posting_call == no_call) location.lacks_partner[collective.completing_call] = true;
    return collective.posting_call == no_call ||
           run.role(location, collective.posting_call) == RegionRole::start_or_end;
  });
  std::set<std::uint32_t> added;
  for (CallIndex index = 0; index < events.calls.size(); ++index) {
    const MpiCall& call = events.calls[index];
    if (run.regions[call.region].role != RegionRole::start_or_end) continue;
    const std::uint32_t number =
        run.regions[call.region].name.ends_with("Finalize") ? mpi_end_number : mpi_start_number;
    if (!added.insert(number).second) continue;
    events.collectives.push_back({.begin = call.enter,
                                  .end = call.leave,
                                  .communicator = run.facts[location.index].application,
                                  .number = number,
                                  .posting_call = index,
                                  .completing_call = index,
                                  .role = RegionRole::start_or_end});
  }
}

/// Any thread of a task may call its next collective, while each counts its team's barriers itself.
void count_in_order(LinkedRun& run) {
  std::map<int, std::vector<LinkedLocation*>> tasks;
  for (LinkedLocation& location : run.locations) tasks[run.facts[location.index].task].push_back(&location);
  for (const auto& [task, locations] : tasks) {
    std::vector<Collective*> of_mpi;
    for (LinkedLocation* location : locations) {
      BySeries<std::uint32_t> counts;
      for (Collective& collective : location->events.collectives) {
        if (is_of_team(collective.role)) {
          collective.number = counts[collective]++;
        } else if (collective.role != RegionRole::start_or_end) {
          of_mpi.push_back(&collective);
        }
      }
    }
    if (locations.size() > 1)
      merge_runs(of_mpi, [](const Collective* collective) { return collective->begin; });
    BySeries<std::uint32_t> counts;
    for (Collective* collective : of_mpi) collective->number = counts[*collective]++;
  }
}

/// In a trace that was cut out of a longer one, members differ in their first operation. They all take part
/// in the first barrier that the last of them enters, so each counts from there.
void count_from_common_barrier(LinkedRun& run) {
  struct FirstBarrier {
    SeriesKey series;
    TraceTime begin = 0;
  };
  std::vector<FirstBarrier> firsts;
  for (const LinkedLocation& location : run.locations) {
    if (!location.events.calls.empty() && run.role(location, 0) == RegionRole::start_or_end) continue;
    BySeries<bool> is_seen;
    for (const Collective& collective : location.events.collectives) {
      if (needs_all_members(collective.role) && !std::exchange(is_seen[collective], true))
        firsts.push_back({SeriesKey::of(collective), collective.begin});
    }
  }
  BySeries<TraceTime> starts;
  for (const auto& [series, begin] : run.team.everywhere(firsts))
    starts.values[series] = std::max(starts.values[series], begin);
  if (starts.values.empty()) return;
  for (LinkedLocation& location : run.locations) {
    BySeries<std::uint32_t> counts;
    std::vector<Collective> kept;
    for (Collective collective : location.events.collectives) {
      const auto start = starts.values.find(SeriesKey::of(collective));
      if (start != starts.values.end() && counts[collective] == 0 &&
          (!needs_all_members(collective.role) || collective.end < start->second)) {
        location.lacks_partner[collective.completing_call] = true;
        continue;
      }
      collective.number = counts[collective]++;
      kept.push_back(collective);
    }
    location.events.collectives = std::move(kept);
  }
}

}  // namespace

std::vector<std::uint64_t> number_collectives(LinkedRun& run) {
  struct Membership {
    SeriesKey series;
    ObjectIndex location = 0;
    std::uint64_t operations = 0;
  };
  if (run.traits.may_lack_start) count_from_common_barrier(run);
  for (LinkedLocation& location : run.locations) add_start_and_end(run, location);
  if (!run.traits.has_numbers) count_in_order(run);

  std::vector<Membership> memberships;
  for (const LinkedLocation& location : run.locations) {
    BySeries<std::uint64_t> counts;
    for (const Collective& collective : location.events.collectives)
      counts[collective] = std::max(counts[collective], collective.number + std::uint64_t{1});
    for (const auto& [series, count] : counts.values) memberships.push_back({series, location.index, count});
  }
  memberships = run.team.everywhere(std::move(memberships));
  std::ranges::sort(memberships, {},
                    [](const Membership& each) { return std::tie(each.series, each.location); });
  BySeries<std::size_t> indices;
  std::vector<std::uint64_t> operation_counts;
  for (const auto& [series, location, operations] : memberships) {
    if (indices.values.try_emplace(series, run.series.size()).second) {
      run.series.emplace_back();
      operation_counts.emplace_back();
    }
    run.series.back().push_back(location);
    operation_counts.back() = std::max(operation_counts.back(), operations);
  }
  for (LinkedLocation& location : run.locations) {
    for (Collective& collective : location.events.collectives) collective.communicator = indices[collective];
  }
  return operation_counts;
}

}  // namespace headroom
