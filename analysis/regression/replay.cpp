#include "analysis/regression/replay.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/regression/onset.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/regression/watches.hpp"

namespace headroom {
namespace {

bool has_results(const GroupTiming& measurement) {
  return !measurement.runs.empty() || !measurement.readings.empty();
}

void mark_decision(const HistoryEntry& decision, std::vector<JudgedNight>& nights) {
  const auto night =
      std::ranges::find(nights, decision.digest, [](const JudgedNight& own) { return own.entry->digest; });
  if (night == nights.end() || !has_results(*night->measurement)) return;
  if (night->decision != EntryKind::pin) night->decision = decision.kind;
  if (decision.kind != EntryKind::pin) return;
  for (JudgedNight& later : std::span(night + 1, nights.end())) later.decision.reset();
}

}  // namespace

std::map<SeriesKey, std::vector<JudgedNight>> nights_by_series(const std::vector<HistoryEntry>& history,
                                                               const Aspects& ignored) {
  std::map<SeriesKey, std::vector<JudgedNight>> series;
  for (const HistoryEntry& entry : history) {
    for (std::size_t index = 0; const SeriesKey& key : series_keys(entry, ignored))
      series[key].push_back({&entry, &entry.measurements[index++]});
    if (entry.kind == EntryKind::night) continue;
    for (auto& [key, nights] : series) mark_decision(entry, nights);
  }
  return series;
}

std::vector<JudgedNight> judge_nights(std::span<const JudgedNight> nights, const Watch& watch) {
  std::vector<JudgedNight> judged(nights.begin(), nights.end());
  Gate gate(rule_of(watch));
  for (std::size_t earlier = 0; JudgedNight & night : judged) {
    night.earlier_nights = earlier;
    const Reading reading = reading_in(*night.measurement, watch.name);
    if (reading.values.empty()) continue;
    ++earlier;
    night.judgement = gate.judge(reading.values, reading.sample);
    if (night.decision == EntryKind::accept) gate.accept();
    if (night.decision == EntryKind::pin) gate.pin();
    if (night.decision) night.judgement.verdict = Verdict::pass;
  }
  return judged;
}

std::vector<Judgement> judgements_of(std::span<const JudgedNight> nights) {
  std::vector<Judgement> judgements;
  judgements.reserve(nights.size());
  for (const JudgedNight& night : nights) judgements.push_back(night.judgement);
  return judgements;
}

const JudgedNight& reference_night(std::span<const JudgedNight> nights) {
  const Judgement& last = nights.back().judgement;
  const Onset onset = onset_of(judgements_of(nights));
  if (last.is_drift) return nights[onset.last_good];
  const auto before = std::views::reverse(nights.first(onset.last_good + 1));
  const auto pinned = std::ranges::find_if(
      before, [](const JudgedNight& night) { return night.decision && night.judgement.has_value(); });
  if (last.is_against_pin && pinned != before.end()) return *pinned;
  // The latest night that is about at the reference; fewer changes lie between it and the step.
  const double near_enough = std::log1p(last.limit_pct / 100) / 2;
  return *std::ranges::min_element(before, {}, [&](const JudgedNight& night) -> double {
    if (!night.judgement.has_value()) return INFINITY;
    return std::max(near_enough, std::abs(night.judgement.cost - last.reference_cost));
  });
}

std::set<SeriesKey> missing_series(const std::vector<HistoryEntry>& history, const HistoryEntry& night,
                                   Aspects ignored) {
  ignored.insert({cpu_aspect, phase_aspect});
  std::set<std::string> decided;
  for (const HistoryEntry& entry : history) {
    if (entry.kind != EntryKind::night) decided.insert(entry.digest);
  }
  const std::vector<SeriesKey> own = series_keys(night, ignored);
  std::set<SeriesKey> expected;
  std::vector<SeriesKey> previous;
  for (const HistoryEntry& entry : history) {
    if (entry.number > night.number) break;
    const std::vector<SeriesKey> keys = series_keys(entry, ignored);
    if (std::ranges::find_first_of(keys, own) == keys.end()) continue;
    const bool is_decided = decided.contains(entry.digest);
    if (is_decided) expected.clear();
    for (const SeriesKey& key : keys) {
      if (is_decided || std::ranges::count(previous, key) > 0) expected.insert(key);
    }
    previous = keys;
  }
  for (const SeriesKey& key : own) expected.erase(key);
  return expected;
}

}  // namespace headroom
