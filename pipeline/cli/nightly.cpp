#include "pipeline/cli/nightly.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/regression/causes.hpp"
#include "analysis/regression/nights.hpp"
#include "analysis/regression/outcome.hpp"
#include "analysis/regression/replay.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "io/csv/series_tables.hpp"
#include "io/history/history_folder.hpp"
#include "io/store/store.hpp"
#include "io/text/user_text.hpp"

namespace headroom {
namespace {

Tables read_checked_store(const std::filesystem::path& path) {
  Texts needed = table_names<EventRow, DiagnosticRow, EntryRow>();
  std::ranges::copy(kept_tables(), std::back_inserter(needed));
  Tables store = read_store(path, needed);
  if (store.find<EntryRow>() || store.count<RunRow>() == 0)
    throw InputError("{} is not the result of 'headroom analyze'", path.string());
  return store;
}

CheckResult result_of(const std::vector<Outcome>& outcomes, const Tables& store) {
  CheckResult result{.tables = outcome_tables(outcomes)};
  for (const Outcome& outcome : outcomes) result.worst = std::max(result.worst, outcome.judgement.verdict);
  if (const Table* diagnostics = store.find<DiagnosticRow>())
    result.tables.add(diagnostics->where(&DiagnosticRow::severity, "warning"));
  return result;
}

}  // namespace

CheckResult check_against_history(const std::filesystem::path& store_path,
                                  const std::filesystem::path& folder, std::optional<EntryKind> decision,
                                  const Aspects& ignored) {
  const Tables store = read_checked_store(store_path);
  const HistoryEntry checked = night_of(store, store_path.string());
  Privacy privacy;
  privacy.add(store_path);
  HistoryFolder history(folder);
  history.append_once(checked, profile_to_keep(store, checked), privacy);
  if (decision)
    history.append_once({.kind = *decision, .digest = checked.digest, .store = checked.store}, {}, privacy);

  const HistoryEntry& night = *std::ranges::find_if(history.entries(), [&](const HistoryEntry& entry) {
    return entry.kind == EntryKind::night && entry.digest == checked.digest;
  });
  const auto all_series = replay_history(history.entries(), ignored);
  const std::vector<SeriesKey> keys = series_keys(night, ignored);
  const std::set<SeriesKey> own(keys.begin(), keys.end());
  std::set<SeriesKey> others;
  for (const auto& [key, nights] : all_series) {
    if (!own.contains(key)) others.insert(key);
  }

  std::vector<Outcome> outcomes;
  for (const SeriesKey& key : keys) {
    const std::vector<JudgedNight>& all = all_series.at(key);
    const std::span nights(all.begin(), std::ranges::find(all, &night, &JudgedNight::entry) + 1);
    Outcome& outcome = outcomes.emplace_back(
        outcome_in_history(series_name(key, own), nights, nearest_difference(key, others)));
    if (!outcome.has_changed()) continue;
    const JudgedNight& reference = reference_night(nights);
    const Tables before = history.profile_of(*reference.entry);
    const Tables after = history.profile_of(night);
    outcome.explanation = explain_change(outcome.series, middle_group(before, *reference.measurement),
                                         middle_group(after, *nights.back().measurement));
  }
  for (const SeriesKey& key : missing_series(history.entries(), night, ignored)) {
    outcomes.push_back({.series = series_name(key, own),
                        .note =
                            "Earlier nights had this configuration, and this one lacks it. If it is gone for "
                            "good, say so with --accept."});
  }
  return result_of(outcomes, store);
}

CheckResult check_against_baseline(const std::filesystem::path& store_path,
                                   const std::filesystem::path& baseline_path, Aspects ignored) {
  const Tables store = read_checked_store(store_path);
  const Tables baseline = read_checked_store(baseline_path);
  const HistoryEntry night = night_of(store, store_path.string());
  const HistoryEntry old_night = night_of(baseline, baseline_path.string());
  const std::vector<SeriesKey> names = series_keys(night, ignored);
  const std::vector<SeriesKey> old_names = series_keys(old_night, ignored);
  // Where a store holds several programs or CPU models, they are what tells its series apart.
  for (const Aspect aspect : {program_aspect, cpu_aspect}) {
    if (is_uniform(names, aspect) && is_uniform(old_names, aspect)) ignored.insert(aspect);
  }
  const std::vector<SeriesKey> keys = series_keys(night, ignored);
  const std::vector<SeriesKey> old_keys = series_keys(old_night, ignored);

  std::vector<Outcome> outcomes;
  const std::set<SeriesKey> own(names.begin(), names.end());
  for (std::size_t index = 0; index < keys.size(); ++index) {
    const std::string series = series_name(names[index], own);
    const auto old_key = std::ranges::find(old_keys, keys[index]);
    if (old_key == old_keys.end()) {
      const std::string difference = nearest_difference(keys[index], {old_keys.begin(), old_keys.end()});
      outcomes.push_back({.series = series,
                          .note = "The baseline has nothing comparable" +
                                  (difference.empty() ? "." : ": it has another " + difference + ".")});
      continue;
    }
    const GroupTiming& before = old_night.measurements[static_cast<std::size_t>(old_key - old_keys.begin())];
    const GroupTiming& after = night.measurements[index];
    Outcome& outcome = outcomes.emplace_back(outcome_against_baseline(series, before, after));
    if (outcome.has_changed())
      outcome.explanation =
          explain_change(series, middle_group(baseline, before), middle_group(store, after));
  }
  for (std::size_t index = 0; index < old_keys.size(); ++index) {
    if (std::ranges::count(keys, old_keys[index]) > 0) continue;
    outcomes.push_back({.series = series_name(old_names[index], own),
                        .note = "The baseline has this configuration, and the store lacks it."});
  }
  return result_of(outcomes, store);
}

namespace {

/// Of the few nights with a time that lie next to a change on one side, the one nearest to that side's level.
const JudgedNight& typical_night(const std::vector<JudgedNight>& nights, std::size_t index, int direction,
                                 double level) {
  std::vector<const JudgedNight*> candidates;
  for (; candidates.size() < shortest_level && index < nights.size();
       index += static_cast<std::size_t>(direction)) {
    if (!is_absent(nights[index].judgement.value)) candidates.push_back(&nights[index]);
  }
  return *std::ranges::min(
      candidates, {}, [&](const JudgedNight* night) { return std::abs(night->judgement.value - level); });
}

std::string cause_of(const LevelChange& change, const std::vector<JudgedNight>& nights,
                     const HistoryFolder& history) {
  const JudgedNight& before = typical_night(nights, change.index - 1, -1, change.before);
  const JudgedNight& after = typical_night(nights, change.index, 1, change.after);
  const Tables old_profile = history.profile_of(*before.entry);
  const Tables profile = history.profile_of(*after.entry);
  return explain_change("", middle_group(old_profile, *before.measurement),
                        middle_group(profile, *after.measurement))
      .summary;
}

}  // namespace

std::vector<Trend> trends_in_table(const std::filesystem::path& file, Texts& warnings) {
  std::vector<Trend> trends;
  for (const ValueSeries& series : parse_values_table(file.string(), read_user_text(file), warnings))
    trends.push_back({series, replay_gate(series.values), find_level_changes(series.values)});
  return trends;
}

std::vector<Trend> trends_in_history(const std::filesystem::path& folder, const Aspects& ignored) {
  const HistoryFolder history(folder);
  const auto all_series = replay_history(history.entries(), ignored);
  if (all_series.empty())
    throw InputError("{} holds no nights; 'headroom check STORE --history DIR' records them",
                     folder.string());
  std::set<SeriesKey> keys;
  for (const auto& [key, nights] : all_series) keys.insert(key);

  std::vector<Trend> trends;
  for (const auto& [key, nights] : all_series) {
    Trend& trend = trends.emplace_back(Trend{.series = {series_name(key, keys), {}}});
    for (const JudgedNight& night : nights) {
      trend.series.values.push_back(night.judgement.value);
      trend.judgements.push_back(night.judgement);
      trend.nights.push_back(night_label(*night.entry));
    }
    trend.changes = find_level_changes(trend.series.values);
    for (const LevelChange& change : trend.changes) trend.causes.push_back(cause_of(change, nights, history));
  }
  return trends;
}

}  // namespace headroom
