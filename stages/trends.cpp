#include "stages/trends.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/regression/nights.hpp"
#include "analysis/regression/outcome.hpp"
#include "io/csv/series_tables.hpp"
#include "io/history/history_folder.hpp"
#include "io/text/user_text.hpp"

namespace headroom {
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
