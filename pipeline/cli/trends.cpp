#include "pipeline/cli/trends.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/spelling.hpp"
#include "analysis/regression/nights.hpp"
#include "analysis/regression/outcome.hpp"
#include "analysis/regression/readings.hpp"
#include "io/history/series_files.hpp"
#include "pipeline/cli/nightly.hpp"

namespace headroom {
namespace {

/// A name is that of a series, or of what it measures, or a shell's pattern for series.
Indices series_named(const std::vector<ValueSeries>& all, std::string_view option, const std::string& name) {
  Indices found;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const ValueSeries& series = all[index];
    const bool fits_pattern = !series.is_optional && ::fnmatch(name.c_str(), series.name.c_str(), 0) == 0;
    if (series.name == name || (!name.empty() && series.quantity == name) || fits_pattern)
      found.push_back(index);
  }
  if (!found.empty()) return found;
  Texts names = texts_of(all, &ValueSeries::name);
  for (const ValueSeries& series : all) {
    if (!series.quantity.empty()) names.push_back(series.quantity);
  }
  throw InputError("--{}: there is no series '{}'; did you mean '{}'?", option, name,
                   nearest_words(name, names, 1).front());
}

/// Of the few nights with a value that lie next to a change on one side, the one nearest to that side's
/// level.
const JudgedNight& typical_night(const std::vector<JudgedNight>& nights, std::size_t index, int direction,
                                 double level) {
  std::vector<const JudgedNight*> candidates;
  for (; candidates.size() < shortest_level && index < nights.size();
       index += static_cast<std::size_t>(direction)) {
    if (nights[index].judgement.has_value()) candidates.push_back(&nights[index]);
  }
  return *std::ranges::min(
      candidates, {}, [&](const JudgedNight* night) { return std::abs(night->judgement.value - level); });
}

std::string cause_of(const LevelChange& change, const Watch& watch, const std::vector<JudgedNight>& nights,
                     const HistoryFolder& history) {
  const JudgedNight& before = typical_night(nights, change.index - 1, -1, change.before);
  const JudgedNight& after = typical_night(nights, change.index, 1, change.after);
  const Tables old_profile = history.profile_of(*before.entry);
  const Tables profile = history.profile_of(*after.entry);
  return explain_change("", watch.name, (change.after < change.before) == watch.is_higher_better,
                        middle_group(old_profile, *before.measurement),
                        middle_group(profile, *after.measurement))
      .summary;
}

Trend trend_in_history(const std::string& configuration, const Watch& watch,
                       const std::vector<JudgedNight>& nights, const HistoryFolder& history) {
  ValueSeries series{.name = watched_series_name(configuration, watch),
                     .quantity = watch.name == total_time_name ? "total time" : shown_name(watch.name),
                     .unit = unit_of_reading(watch.name),
                     .is_higher_better = watch.is_higher_better};
  for (const JudgedNight& night : nights) {
    series.values.push_back(night.judgement.value);
    series.labels.push_back(night_label(*night.entry));
  }
  Trend trend = trend_of(std::move(series), judgements_of(nights));
  for (const LevelChange& change : trend.changes)
    trend.causes.push_back(cause_of(change, watch, nights, history));
  return trend;
}

}  // namespace

Trends trends_in_files(const std::vector<std::filesystem::path>& paths, const WatchRequest& request,
                       Texts& warnings) {
  const std::vector<ValueSeries> all = read_series_files(paths, warnings);
  std::map<std::size_t, Watch> named;
  const auto watch_of = [&](std::size_t index) -> Watch& {
    return named
        .try_emplace(index, std::string(figure_prefix) + all[index].name, absent, all[index].is_higher_better)
        .first->second;
  };
  for (const Watch& watch : request.watches) {
    // What looks like a limit can be the end of a name, as in "BM_copy/threads:4".
    const std::string whole = fmt::format("{}:{:g}", watch.name, watch.limit_pct);
    const bool is_a_name = std::ranges::count(all, whole, &ValueSeries::name) > 0;
    for (const std::size_t index : series_named(all, "watch", is_a_name ? whole : watch.name))
      watch_of(index).limit_pct = is_a_name ? absent : watch.limit_pct;
  }
  for (const std::string& name : request.higher_is_better) {
    for (const std::size_t index : series_named(all, "higher-is-better", name))
      watch_of(index).is_higher_better = true;
  }
  for (const std::string& name : request.lower_is_better) {
    for (const std::size_t index : series_named(all, "lower-is-better", name))
      watch_of(index).is_higher_better = false;
  }

  Trends trends;
  for (std::size_t index = 0; index < all.size(); ++index) {
    ValueSeries series = all[index];
    if (series.is_optional && !named.contains(index)) continue;
    series.is_higher_better = watch_of(index).is_higher_better;
    std::vector<Judgement> judgements = replay_gate(series.values, rule_of(watch_of(index)));
    if (!series.has_ended) trends.latest = std::max(trends.latest, judgements.back().verdict);
    trends.all.push_back(trend_of(std::move(series), std::move(judgements)));
  }
  return trends;
}

Trends trends_in_history(const std::filesystem::path& folder, const WatchRequest& request,
                         const Aspects& ignored) {
  HistoryFolder history(folder);
  const auto all_series = nights_by_series(history.entries(), ignored);
  if (all_series.empty())
    throw InputError("{} holds no nights; 'headroom check STORE --history DIR' records them",
                     folder.string());
  std::set<SeriesKey> keys;
  std::map<SeriesKey, std::vector<Watch>> standing;
  const HistoryEntry* latest = nullptr;
  bool is_watched =
      !request.watches.empty() || !request.higher_is_better.empty() || !request.lower_is_better.empty();
  for (const auto& [key, nights] : all_series) {
    keys.insert(key);
    standing[key] = history.watches_of(*nights.back().entry);
    is_watched = is_watched || standing[key].size() > 1;
    if (!latest || nights.back().entry->number > latest->number) latest = nights.back().entry;
  }
  if (is_watched) complete_readings(history, SIZE_MAX);
  const std::set<std::string> known = reading_names(history.entries(), is_watched ? SIZE_MAX : 0);

  Trends trends;
  for (const auto& [key, series] : all_series) {
    for (const Watch& watch : resolve_watches(request, standing.at(key), known)) {
      const bool applies =
          watch.name == total_time_name || std::ranges::any_of(series, [&](const JudgedNight& night) {
            return std::ranges::count(night.measurement->readings, watch.name, &Reading::name) > 0;
          });
      if (!applies) continue;
      const std::vector<JudgedNight> nights = judge_nights(series, watch);
      trends.all.push_back(trend_in_history(series_name(key, keys), watch, nights, history));
      if (nights.back().entry == latest)
        trends.latest = std::max(trends.latest, nights.back().judgement.verdict);
    }
  }
  if (!missing_series(history.entries(), *latest, ignored).empty())
    trends.latest = std::max(trends.latest, Verdict::unknown);
  return trends;
}

}  // namespace headroom
