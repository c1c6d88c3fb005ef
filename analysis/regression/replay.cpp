#include "analysis/regression/replay.hpp"

#include <algorithm>
#include <ranges>

namespace headroom {
namespace {

bool has_time(const JudgedNight& night) { return !night.measurement->runs.empty(); }

void mark_decision(const HistoryEntry& decision, std::vector<JudgedNight>& nights) {
  const auto night =
      std::ranges::find(nights, decision.digest, [](const JudgedNight& own) { return own.entry->digest; });
  if (night == nights.end() || !has_time(*night)) return;
  if (night->decision != EntryKind::pin) night->decision = decision.kind;
  if (decision.kind != EntryKind::pin) return;
  for (JudgedNight& later : std::span(night + 1, nights.end())) later.decision.reset();
}

void judge_in_order(std::vector<JudgedNight>& nights) {
  Gate gate;
  for (std::size_t earlier = 0; JudgedNight & night : nights) {
    night.earlier_nights = earlier;
    if (!has_time(night)) continue;
    ++earlier;
    night.judgement = gate.judge(night.measurement->elapsed_s);
    if (night.decision == EntryKind::accept) gate.accept();
    if (night.decision == EntryKind::pin) gate.pin();
    if (night.decision) night.judgement.verdict = Verdict::pass;
  }
}

}  // namespace

std::map<SeriesKey, std::vector<JudgedNight>> replay_history(const std::vector<HistoryEntry>& history,
                                                             const Aspects& ignored) {
  std::map<SeriesKey, std::vector<JudgedNight>> series;
  for (const HistoryEntry& entry : history) {
    for (std::size_t index = 0; const SeriesKey& key : series_keys(entry, ignored))
      series[key].push_back({&entry, &entry.measurements[index++]});
    if (entry.kind == EntryKind::night) continue;
    for (auto& [key, nights] : series) mark_decision(entry, nights);
  }
  for (auto& [key, nights] : series) judge_in_order(nights);
  return series;
}

const JudgedNight& first_of_streak(std::span<const JudgedNight> nights) {
  return *std::ranges::find(std::views::reverse(nights), 1,
                            [](const JudgedNight& night) { return night.judgement.streak; });
}

const JudgedNight& reference_night(std::span<const JudgedNight> nights) {
  const Judgement& last = nights.back().judgement;
  const auto before = std::views::reverse(std::span(nights.data(), &first_of_streak(nights)));
  if (last.is_against_pin)
    return *std::ranges::find_if(before, [](const JudgedNight& night) { return night.decision.has_value(); });
  // The latest night that is about at the reference; fewer changes lie between it and the step.
  const double near_enough = std::log1p(last.limit_pct / 100) / 2;
  return *std::ranges::min_element(before, {}, [&](const JudgedNight& night) -> double {
    if (!has_time(night)) return INFINITY;
    return std::max(near_enough, std::abs(std::log(night.judgement.value / last.reference)));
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
