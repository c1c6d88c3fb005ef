#include "analysis/regression/series_keys.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"

namespace headroom {
namespace {

std::string name_from(const SeriesKey& key, bool is_short) {
  const Setup& setup = key.setup;
  Texts words(setup.begin(), is_short ? setup.begin() + cpu_aspect : setup.end());
  if (is_short && !setup[name_aspect].empty()) words = {setup[name_aspect]};
  if (key.occurrence > 0) words.push_back(fmt::format("#{}", key.occurrence + 1));
  std::erase(words, "");
  return words.empty() ? "all" : fmt::to_string(fmt::join(words, " "));
}

}  // namespace

Aspects parse_aspects(const Texts& names) {
  Aspects aspects;
  for (const std::string& name : names) {
    const auto found = enum_named<Aspect>(aspect_names, name);
    if (!found) throw InputError("--ignore takes one of {}, not '{}'", fmt::join(aspect_names, ", "), name);
    aspects.insert(*found);
  }
  return aspects;
}

std::vector<SeriesKey> series_keys(const HistoryEntry& night, const Aspects& ignored) {
  std::vector<SeriesKey> keys;
  std::map<Setup, std::size_t> occurrences;
  for (const GroupTiming& measurement : night.measurements) {
    Setup setup = measurement.setup;
    for (const Aspect aspect : ignored) setup[aspect].clear();
    keys.push_back({setup, occurrences[setup]++});
  }
  return keys;
}

bool is_uniform(const std::vector<SeriesKey>& keys, Aspect aspect) {
  return std::ranges::all_of(
      keys, [&](const SeriesKey& key) { return key.setup[aspect] == keys[0].setup[aspect]; });
}

std::string series_name(const SeriesKey& key, const std::set<SeriesKey>& all) {
  const std::string short_name = name_from(key, true);
  return name_from(key, std::ranges::none_of(all, [&](const SeriesKey& other) {
                     return other != key && name_from(other, true) == short_name;
                   }));
}

std::string nearest_difference(const SeriesKey& key, const std::set<SeriesKey>& others) {
  Texts fewest;
  for (const SeriesKey& other : others) {
    Texts differences;
    for (std::size_t aspect = 0; aspect < aspect_names.size(); ++aspect) {
      if (other.setup[aspect] == key.setup[aspect]) continue;
      differences.push_back(
          fmt::format("{} ('{}', not '{}')", aspect_names[aspect], other.setup[aspect], key.setup[aspect]));
    }
    if (fewest.empty() || (!differences.empty() && differences.size() < fewest.size())) fewest = differences;
  }
  return fmt::to_string(fmt::join(fewest, " and "));
}

}  // namespace headroom
