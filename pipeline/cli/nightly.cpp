#include "pipeline/cli/nightly.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/base/error.hpp"
#include "analysis/regression/nights.hpp"
#include "analysis/regression/outcome.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/regression/unwatched.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/statistics/robust.hpp"
#include "io/store/store.hpp"
#include "pipeline/cli/program_functions.hpp"

namespace headroom {
namespace {

Tables read_checked_store(const std::filesystem::path& path) {
  Texts needed = checked_tables();
  needed.emplace_back(EntryRow::schema.name);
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

/// A figure is judged without being asked for. One that is `given` keeps the direction of its `earlier`
/// watch.
std::vector<Watch> watches_of_figures(const Tables& store, const std::vector<Reading>& given = {},
                                      const std::vector<Watch>& earlier = {}) {
  std::vector<Watch> watches;
  for (const FigureRow& row : store.rows<FigureRow>())
    watches.push_back({std::string(figure_prefix) + row.name, absent, row.is_higher_better != 0});
  for (const Reading& figure : given) {
    if (std::ranges::count(watches, figure.name, &Watch::name) > 0) continue;
    const auto known = std::ranges::find(earlier, figure.name, &Watch::name);
    watches.push_back({figure.name, absent, known != earlier.end() && known->is_higher_better});
  }
  return watches;
}

/// A small function is worth watching before it has any sample. The program is opened only for such a name.
std::vector<Watch> watches_for(const CheckRequest& request, const Tables& store,
                               const std::vector<Watch>& standing, std::set<std::string> known) {
  try {
    return resolve_watches(request.watches, standing, known);
  } catch (const InputError&) {
    for (const std::string& function : program_functions(store, request.store))
      known.insert(std::string(function_prefix) + source_function_name(function));
    return resolve_watches(request.watches, standing, known);
  }
}

/// Of several configurations, not each has every function or figure.
bool applies_to(const Watch& watch, const GroupTiming& measurement) {
  return std::ranges::count(measurement.readings, watch.name, &Reading::name) > 0;
}

std::optional<std::set<std::string>> code_below_watch(const Watch& watch, const RunGroup& runs) {
  if (!watch.name.starts_with(function_prefix) || runs.runs.empty()) return std::nullopt;
  return code_below(*runs.tables, runs.runs.front(), watch.name.substr(function_prefix.size()));
}

const HistoryEntry* find_night(const HistoryFolder& history, const std::string& digest) {
  const auto found = std::ranges::find_if(history.entries(), [&](const HistoryEntry& entry) {
    return entry.kind == EntryKind::night && entry.digest == digest;
  });
  return found == history.entries().end() ? nullptr : &*found;
}

/// For each figure, those of the latest night that has it.
std::vector<Watch> earlier_watches(HistoryFolder& history, const std::vector<Reading>& figures) {
  std::vector<Watch> watches;
  const auto backwards = std::views::reverse(history.entries());
  for (const Reading& figure : figures) {
    const auto latest = std::ranges::find_if(backwards, [&](const HistoryEntry& entry) {
      return std::ranges::any_of(entry.measurements,
                                 [&](const GroupTiming& own) { return applies_to({figure.name}, own); });
    });
    if (latest == backwards.end()) continue;
    std::ranges::copy_if(history.watches_of(*latest), std::back_inserter(watches),
                         [&](const Watch& watch) { return watch.name == figure.name; });
  }
  return watches;
}

void add_given_figures(HistoryEntry& night, const std::vector<Reading>& figures) {
  std::vector<Reading>& readings = night.measurements.front().readings;
  for (const Reading& figure : figures) {
    std::erase_if(readings, [&](const Reading& reading) { return reading.name == figure.name; });
    readings.push_back(figure);
  }
}

/// A night's file is never changed, and a figure must not be dropped without a word.
void check_figures_are_recorded(const HistoryFolder& history, const HistoryEntry& night,
                                const std::vector<Reading>& figures) {
  for (const Reading& figure : figures) {
    const bool is_recorded =
        !night.measurements.empty() &&
        median(reading_in(night.measurements.front(), figure.name).values) == median(figure.values);
    if (is_recorded) continue;
    throw InputError("this night is already recorded without that value of {}. To record it anew, delete {}",
                     shown_name(figure.name), history.path_of(night.number).string());
  }
}

/// Records the night, unless its watches name nothing, and returns them.
std::vector<Watch> record_night(HistoryFolder& history, HistoryEntry night, const Tables& store,
                                const CheckRequest& request) {
  night.label = request.label;
  add_given_figures(night, request.figures);
  std::vector<Watch> standing =
      watches_of_figures(store, request.figures, earlier_watches(history, request.figures));
  if (const HistoryEntry* recorded = find_night(history, night.digest)) {
    check_figures_are_recorded(history, *recorded, request.figures);
    std::ranges::copy_if(history.watches_of(*recorded), std::back_inserter(standing),
                         [](const Watch& watch) { return watch.name.starts_with(figure_prefix); });
  }
  // A function may have no samples tonight, and a measurement may fail. A figure is tonight's or none.
  std::set<std::string> known = reading_names(history.entries(), nights_for_unwatched);
  std::erase_if(known, [](const std::string& name) { return name.starts_with(figure_prefix); });
  known.merge(reading_names({&night, 1}, 1));
  for (const Watch& watch : standing) known.insert(watch.name);
  std::vector<Watch> watches = watches_for(request, store, standing, known);

  for (GroupTiming& measurement : night.measurements) drop_small_functions(measurement.readings, watches);
  Privacy privacy;
  privacy.add(request.store);
  history.append_once(night, profile_to_keep(store, night), watches, privacy);
  if (request.decision)
    history.append_once({.kind = *request.decision, .digest = night.digest, .store = night.store}, {}, {},
                        privacy);
  return watches;
}

/// Judges the last of a series' nights.
class NightJudge {
 public:
  NightJudge(const HistoryFolder& history, const Tables& store) : history_(history), store_(store) {}

  Outcome judge(const std::string& name, const Watch& watch, std::span<const JudgedNight> series,
                const std::string& difference) {
    const std::vector<JudgedNight> nights = judge_nights(series, watch);
    Outcome outcome = outcome_in_history(name, watch, nights, difference);
    if (!outcome.has_changed()) return outcome;
    outcome.explanation = explain_change(
        outcome.series, watch.name, outcome.is_worse(), runs_of(reference_night(nights)),
        runs_of(nights.back()), code_below_watch(watch, middle_group(store_, *nights.back().measurement)));
    return outcome;
  }

  std::vector<UnwatchedRow> unwatched(const std::string& name, std::span<const JudgedNight> nights,
                                      const std::vector<Watch>& watches) const {
    // What was accepted is no news, and a night that was accepted has nothing to be compared with.
    std::vector<const GroupTiming*> earlier;
    for (const JudgedNight& night : nights.last(std::min(nights.size(), nights_for_unwatched + 1))) {
      if (night.decision) earlier.clear();
      if (&night != &nights.back()) earlier.push_back(night.measurement);
    }
    if (earlier.size() < Gate::fewest_nights) return {};
    const GroupTiming& tonight = *nights.back().measurement;
    return unwatched_changes(name, tonight, middle_group(store_, tonight), earlier, watches);
  }

 private:
  RunGroup runs_of(const JudgedNight& night) {
    const auto [profile, is_new] = profiles_.try_emplace(night.entry->number);
    if (is_new) profile->second = history_.profile_of(*night.entry);
    return middle_group(profile->second, *night.measurement);
  }

  const HistoryFolder& history_;
  const Tables& store_;
  std::map<std::int64_t, Tables> profiles_;  ///< by the number of their night
};

/// A watch that fits no configuration still gets a verdict, with the first.
bool is_judged_in(const Watch& watch, std::size_t index, const std::vector<bool>& applies) {
  return watch.name == total_time_name || applies[index] ||
         (index == 0 && std::ranges::count(applies, true) == 0);
}

}  // namespace

void complete_readings(HistoryFolder& history, std::size_t count) {
  const std::span<HistoryEntry> entries = history.entries();
  for (HistoryEntry& entry : entries.last(std::min(count, entries.size()))) {
    if (entry.measurements.empty() ||
        std::ranges::any_of(entry.measurements, [](const GroupTiming& own) { return !own.readings.empty(); }))
      continue;
    const Tables profile = history.profile_of(entry, tables_of_profile_readings());
    for (GroupTiming& measurement : entry.measurements)
      measurement.readings = readings_in_profile(profile, middle_group(profile, measurement).runs);
  }
}

std::set<std::string> reading_names(std::span<const HistoryEntry> entries, std::size_t count) {
  std::set<std::string> names;
  for (const HistoryEntry& entry : entries.last(std::min(count, entries.size()))) {
    for (const GroupTiming& measurement : entry.measurements) {
      for (const Reading& reading : measurement.readings) names.insert(reading.name);
    }
  }
  return names;
}

CheckResult check_against_history(const CheckRequest& request, const std::filesystem::path& folder) {
  const Tables store = read_checked_store(request.store);
  const HistoryEntry checked = night_of(store, request.store.string());
  HistoryFolder history(folder);
  complete_readings(history, request.watches.watches.empty() ? nights_for_unwatched : SIZE_MAX);
  const std::vector<Watch> watches = record_night(history, checked, store, request);

  const HistoryEntry& night = *find_night(history, checked.digest);
  const auto all_series = nights_by_series(history.entries(), request.ignored);
  const std::vector<SeriesKey> keys = series_keys(night, request.ignored);
  const std::set<SeriesKey> own(keys.begin(), keys.end());
  std::set<SeriesKey> others;
  for (const auto& [key, nights] : all_series) {
    if (!own.contains(key)) others.insert(key);
  }
  const auto nights_of = [&](const SeriesKey& key) {
    const std::vector<JudgedNight>& all = all_series.at(key);
    return std::span(all.begin(), std::ranges::find(all, &night, &JudgedNight::entry) + 1);
  };

  std::vector<Outcome> outcomes;
  NightJudge judge(history, store);
  for (const Watch& watch : watches) {
    const std::size_t nights_back = watch.name.starts_with(figure_prefix) ? 1 : nights_for_unwatched;
    std::vector<bool> applies;
    for (const SeriesKey& key : keys) {
      const std::span<const JudgedNight> nights = nights_of(key);
      applies.push_back(
          std::ranges::any_of(nights.last(std::min(nights.size(), nights_back)),
                              [&](const JudgedNight& one) { return applies_to(watch, *one.measurement); }));
    }
    for (std::size_t index = 0; index < keys.size(); ++index) {
      if (!is_judged_in(watch, index, applies)) continue;
      const SeriesKey& key = keys[index];
      const std::string name = series_name(key, own);
      outcomes.push_back(judge.judge(name, watch, nights_of(key), nearest_difference(key, others)));
      if (watch.name == total_time_name)
        outcomes.back().unwatched = judge.unwatched(name, nights_of(key), watches);
    }
  }
  for (const SeriesKey& key : missing_series(history.entries(), night, request.ignored)) {
    outcomes.push_back({.series = series_name(key, own),
                        .note =
                            "Earlier nights had this configuration, and this one lacks it. If it is gone for "
                            "good, say so with --accept."});
  }
  CheckResult result = result_of(outcomes, store);
  if (!request.label.empty() && request.label != night.label)
    result.warnings.push_back(
        fmt::format("this is {}, which keeps the label that it was recorded with", night_label(night)));
  return result;
}

CheckResult check_against_baseline(const CheckRequest& request, const std::filesystem::path& baseline_path) {
  const Tables store = read_checked_store(request.store);
  const Tables baseline = read_checked_store(baseline_path);
  const std::array both{night_of(baseline, baseline_path.string()), night_of(store, request.store.string())};
  const HistoryEntry& old_night = both[0];
  const HistoryEntry& night = both[1];
  const std::vector<Watch> watches =
      watches_for(request, store, watches_of_figures(store), reading_names(both, both.size()));
  Aspects ignored = request.ignored;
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
    const RunGroup runs = middle_group(store, after);
    for (const Watch& watch : watches) {
      std::vector<bool> applies;
      applies.reserve(keys.size());
      for (const GroupTiming& one : night.measurements) applies.push_back(applies_to(watch, one));
      if (!is_judged_in(watch, index, applies) && !applies_to(watch, before)) continue;
      Outcome& outcome = outcomes.emplace_back(outcome_against_baseline(series, watch, before, after));
      if (watch.name == total_time_name)
        outcome.unwatched = unwatched_changes(series, after, runs, std::array{&before}, watches);
      if (!outcome.has_changed()) continue;
      outcome.explanation =
          explain_change(outcome.series, watch.name, outcome.is_worse(), middle_group(baseline, before), runs,
                         code_below_watch(watch, runs));
    }
  }
  for (std::size_t index = 0; index < old_keys.size(); ++index) {
    if (std::ranges::count(keys, old_keys[index]) > 0) continue;
    outcomes.push_back({.series = series_name(old_names[index], own),
                        .note = "The baseline has this configuration, and the store lacks it."});
  }
  return result_of(outcomes, store);
}

}  // namespace headroom
