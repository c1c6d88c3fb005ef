#include "analysis/mpi/waiting.hpp"

#include <fmt/core.h>

#include <bit>

#include "analysis/mpi/delays.hpp"
#include "analysis/mpi/ideal_replay.hpp"
#include "analysis/mpi/matching.hpp"

namespace headroom {
namespace {

constexpr std::string_view contradiction_gap =
    "The messages and collectives contradict each other, so the run cannot be replayed.";

/// Only the totals and the course of the calls count from here on.
LinkedLocation to_be_linked(ObjectIndex location, LocationEvents events) {
  events.useful = std::vector<Interval>();
  events.instructions = events.cycles = std::vector<CounterReading>();
  return {location, std::move(events)};
}

PathEnds path_ends(const LinkedRun& run, const LinkedLocation& location) {
  PathEnds ends{location.index, {location.events.begin, location.events.end}};
  for (const MpiCall& call : location.events.calls) {
    const EventRegion& region = run.regions[call.region];
    if (region.role != RegionRole::start_or_end) continue;
    ends.ends_mpi = region.name.ends_with("Finalize");
    (ends.ends_mpi ? ends.span.end : ends.span.begin) = std::max(call.enter, location.events.begin);
  }
  return ends;
}

/// Sums up one location's waits by call site.
class SiteWaits {
 public:
  SiteWaits(const LinkedLocation& location, const Places& places, const std::vector<MpiSite>& sites)
      : calls_(location.events.calls), places_(places), sites_(sites) {}

  struct Sums {
    std::uint32_t site = 0;  ///< among those of the run
    std::array<double, wait_kind_count> waits{};
    double ideal_wait = 0;
  };

  Sums& at(CallIndex index) {
    const MpiCall& call = calls_[index];
    const std::pair key(call.region, call.site);
    auto*& recent = recent_[(31 * call.region + call.site) % recent_.size()];
    if (recent && recent->first == key) return recent->second;
    const auto [entry, is_new] = sums_.try_emplace(key);
    recent = &*entry;
    if (is_new)
      entry->second.site = static_cast<std::uint32_t>(
          std::ranges::lower_bound(sites_, places_.site_of(call.region, call.site)) - sites_.begin());
    return entry->second;
  }

  void add_to(MpiSummary& summary, int task, const TimeScale& seconds) const {
    // Several call instructions may share a line.
    std::map<std::uint32_t, std::array<Spread, wait_kind_count>> by_site;
    for (const auto& [key, sums] : sums_) {
      add_seconds(summary.calls[sites_[sums.site].call].ideal_wait_s, task, seconds(sums.ideal_wait));
      for (std::size_t kind = 0; kind < wait_kind_count; ++kind)
        add_seconds(by_site[sums.site][kind], task, seconds(sums.waits[kind]));
    }
    for (const auto& [site, waits] : by_site) {
      for (std::size_t kind = 0; kind < wait_kind_count; ++kind) {
        for (Spread* spread : {&summary.sites[sites_[site]].waits_s[kind], &summary.ranks[task].wait_s})
          add_seconds(*spread, task, static_cast<double>(waits[kind].sum));
      }
    }
  }

 private:
  const std::vector<MpiCall>& calls_;
  const Places& places_;
  const std::vector<MpiSite>& sites_;
  std::map<std::pair<RegionId, CallSiteId>, Sums> sums_;
  std::array<decltype(sums_)::value_type*, 32> recent_{};
};

}  // namespace

void WaitingOutcome::describe(MpiSummary& summary) const {
  summary.waits_gap = waits_gap;
  summary.messages_gap = messages_gap;
  summary.analysed_pct = analysed_pct;
  // What remains of the differences between clocks can make the ideal run seem a little longer than the real.
  summary.use.replay_gap =
      replay_gap.empty() && summary.use.ideal_s > 1.01 * summary.use.total_s ? contradiction_gap : replay_gap;
}

WaitingAnalysis::WaitingAnalysis(const Team& team, Events& events, const std::vector<LocationFacts>& facts,
                                 Places& places, TimeScale seconds, TraceTime end)
    : events_(events),
      places_(places),
      seconds_(seconds),
      end_(end),
      run_{team, facts, events.regions(), events.traits()} {}

void WaitingAnalysis::add(ObjectIndex location, LocationEvents events) {
  const int task = run_.facts[location].task;
  std::map<MpiSite, TraceTime> site_times;
  std::map<std::string, TraceTime> call_times;
  TraceTime in_mpi = 0;
  for (const auto& [key, total] : events.totals) {
    const MpiSite name = places_.site_of(key.first, key.second);
    MpiSummary::Site& site = summary.sites[name];
    site.calls += total.calls;
    site.sent_bytes += total.sent_bytes;
    for (TraceTime* sum : {&site_times[name], &call_times[name.call], &in_mpi}) *sum += total.time;
  }
  for (const auto& [name, time] : site_times)
    add_seconds(summary.sites[name].time_s, task, seconds_(as_real(time)));
  for (const auto& [name, time] : call_times)
    add_seconds(summary.calls[name].time_s, task, seconds_(as_real(time)));
  if (!events.totals.empty()) {
    summary.calling_threads += 1;
    add_seconds(summary.ranks[task].mpi_s, task, seconds_(as_real(in_mpi)));
  }
  if (!events.totals.empty() || !events.collectives.empty() || !events.sends.empty() ||
      !events.receives.empty())
    run_.locations.push_back(to_be_linked(location, std::move(events)));
}

void add_messages(const std::vector<MessageEnd>& sends, const std::vector<LocationFacts>& facts, int task,
                  MpiSummary& summary) {
  std::unordered_map<ObjectIndex, Traffic> by_peer;
  for (const MessageEnd& send : sends) {
    const Traffic message{1, static_cast<std::uint64_t>(send.bytes)};
    by_peer[send.peer] += message;
    summary.sizes[static_cast<std::size_t>(std::bit_width(message.bytes))] += message;
  }
  for (const auto& [peer, traffic] : by_peer) summary.matrix[{task, facts[peer].task}] += traffic;
}

void WaitingAnalysis::correct_clocks(WaitingOutcome& outcome) {
  struct ClockSpan {
    std::uint32_t clock;
    Interval span;
  };
  std::vector<ClockCorrection> first, second;
  const auto match = [&](ClockSurvey* survey) {
    run_.series.clear();
    run_.tally = {};
    run_.team.together([&] {
      for (LinkedLocation& location : run_.locations) {
        const ObjectIndex index = location.index;
        location = {};
        location = to_be_linked(index, events_.read(index, end_));
        for (const auto* corrections : {&first, &second}) {
          if (!corrections->empty()) (*corrections)[run_.facts[index].clock].apply_to(location.events);
        }
      }
    });
    match_events(run_, survey);
  };
  const auto survey = [&](bool keeps_bounds) {
    std::vector<ClockSpan> own;
    for (const LinkedLocation& location : run_.locations) {
      const std::uint32_t clock = run_.facts[location.index].clock;
      const ClockCorrection so_far = first.empty() ? ClockCorrection() : first[clock];
      own.push_back({clock, {so_far(location.events.begin), so_far(location.events.end)}});
    }
    std::vector<Interval> spans(std::ranges::max(run_.facts, {}, &LocationFacts::clock).clock + 1,
                                {INT64_MAX / 2, 0});
    for (const auto& [clock, span] : run_.team.everywhere(own))
      spans[clock] = {std::min(spans[clock].begin, span.begin), std::max(spans[clock].end, span.end)};
    ClockSurvey clocks(std::move(spans), keeps_bounds);
    match(&clocks);
    return clocks.corrections(run_.team);
  };
  // The first survey takes out the drift, and the second then finds bounds that agree with each other.
  first = survey(false);
  second = survey(true);
  match(nullptr);
  Interval span{INT64_MAX, INT64_MIN};
  for (const LinkedLocation& location : run_.locations)
    span = {std::min(span.begin, location.events.begin), std::max(span.end, location.events.end)};
  outcome.corrected_span = {-run_.team.most(-span.begin), run_.team.most(span.end)};
  TraceTime largest = 0;
  for (std::size_t clock = 0; clock < first.size(); ++clock)
    largest = std::max(largest, first[clock].largest_offset() + second[clock].largest_offset());
  outcome.diagnostics.add(
      Severity::note, "corrected_clocks",
      fmt::format("{} clocks were set against each other from the messages, by up to {:.3g} s{}",
                  first.size(), seconds_(as_real(largest)),
                  run_.tally.violations == 0
                      ? ""
                      : fmt::format("; {} calls still return before what they wait for begins",
                                    run_.tally.violations)));
}

void WaitingAnalysis::judge_matching(WaitingOutcome& outcome) const {
  const MatchTally& tally = run_.tally;
  if (outcome.is_thinned || tally.lone_messages + tally.lone_collective_calls == 0) return;
  if (100 * tally.lone_messages > tally.messages)
    outcome.replay_gap = outcome.messages_gap = "Over 1% of the messages lack their send or their receive.";
  if (100 * tally.lone_collective_calls > tally.collective_calls)
    outcome.replay_gap = outcome.waits_gap =
        "Over 1% of the collective calls cannot be matched with those of the other ranks.";
  outcome.diagnostics.add(
      outcome.replay_gap.empty() ? Severity::note : Severity::warning, "unmatched_messages",
      fmt::format("{} of {} messages lack one end, and {} of {} collective calls lack a partner; what they "
                  "wait for is not known",
                  tally.lone_messages, tally.messages, tally.lone_collective_calls, tally.collective_calls));
}

void WaitingAnalysis::analyse(const std::vector<MpiSite>& sites, bool has_raw_clocks,
                              WaitingOutcome& outcome) {
  if (!outcome.waits_gap.empty()) return;
  const Team& team = run_.team;
  outcome.is_thinned = team.most<int>(std::ranges::any_of(run_.locations, [](const LinkedLocation& location) {
    return !location.events.left_out.empty();
  })) != 0;
  const bool sets_clocks =
      has_raw_clocks && std::ranges::max(run_.facts, {}, &LocationFacts::clock).clock > 0;
  if (!sets_clocks) match_events(run_, nullptr);
  if (sets_clocks || run_.tally.violations > 0) correct_clocks(outcome);
  judge_matching(outcome);

  std::vector<IdealWait> ideal_waits;
  if (outcome.replay_gap.empty()) {
    std::optional<std::vector<IdealWait>> replayed = replay_on_ideal_network(run_);
    if (!replayed) outcome.replay_gap = contradiction_gap;
    if (replayed) ideal_waits = std::move(*replayed);
  }

  return_free_memory();
  RunCourses courses{run_, places_, sites, seconds_, outcome.is_thinned, outcome.paused};
  auto ideal = ideal_waits.begin();
  TraceTime analysed = 0;
  TraceTime in_mpi = 0;
  TraceTime unknown = 0;
  for (LinkedLocation& location : run_.locations) {
    const CallWeights weights(run_, location, outcome.is_thinned);
    analysed += weights.analysed;
    in_mpi += weights.in_mpi;
    unknown += weights.in_unknown_sites;
    SiteWaits sums(location, places_, sites);
    TraceTime waited = 0;
    for (; ideal != ideal_waits.end() && ideal->location == location.index; waited = ideal++->so_far)
      sums.at(ideal->call).ideal_wait += weights.by_time(ideal->call) * as_real(ideal->so_far - waited);
    if (!location.events.calls.empty())
      outcome.ideal_end = std::max(outcome.ideal_end, location.events.end - location.all_removed + waited);
    location.steps = std::vector<ReplayStep>();

    std::vector<std::uint32_t> sites_of_waits;
    for (const Wait& wait : location.waits) {
      SiteWaits::Sums* const site = wait.call == no_call ? nullptr : &sums.at(wait.call);
      if (site)
        site->waits[static_cast<std::size_t>(wait.kind)] += weights.by_time(wait.call) * as_real(wait.length);
      if (run_.follows(wait)) sites_of_waits.push_back(site ? site->site : 0);
    }
    sums.add_to(summary, run_.facts[location.index].task, seconds_);
    std::erase_if(location.waits, [&](const Wait& wait) { return !run_.follows(wait); });
    courses.ends.push_back(path_ends(run_, location));
    outcome.measured_end = std::max(outcome.measured_end, courses.ends.back().span.end);
    courses.courses.emplace_back(std::move(location), weights, sites_of_waits, places_);
  }
  ideal_waits = std::vector<IdealWait>();
  return_free_memory();
  outcome.ideal_end = team.most(outcome.ideal_end);
  outcome.measured_end = team.most(outcome.measured_end);
  in_mpi = team.sum(in_mpi);
  analysed = team.sum(analysed);
  if (10 * team.sum(unknown) > in_mpi)
    outcome.replay_gap = outcome.waits_gap = "Too few of the MPI events that were kept can be matched.";
  // Setting the clocks moves the times of the calls a little, and not their totals.
  if (as_real(analysed) < 0.995 * as_real(in_mpi))
    outcome.analysed_pct = 100 * as_real(analysed) / as_real(in_mpi);
  if (outcome.is_thinned && outcome.analysed_pct < 100) {
    outcome.diagnostics.add(Severity::note, "thinned_mpi_events",
                            fmt::format("the waits and their causes are estimated from the events of {:.3g}% "
                                        "of the time in MPI; the totals are exact. "
                                        "'headroom record --all-mpi-events' keeps all",
                                        outcome.analysed_pct));
  }
  if (outcome.waits_gap.empty() && outcome.messages_gap.empty())
    add_delays_and_critical_path(courses, summary);
}

}  // namespace headroom
