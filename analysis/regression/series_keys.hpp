#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/regression/night.hpp"

// Which measurements of different nights form one series.

namespace headroom {

using Aspects = std::set<Aspect>;

/// From names as in aspect_names; any other is an InputError.
Aspects parse_aspects(const Texts& names);

struct SeriesKey {
  Setup setup;                 ///< with the ignored aspects empty
  std::size_t occurrence = 0;  ///< tells apart a night's measurements with equal setups, such as two builds

  auto operator<=>(const SeriesKey&) const = default;
};

/// Parallel to the night's measurements.
std::vector<SeriesKey> series_keys(const HistoryEntry& night, const Aspects& ignored);

bool is_uniform(const std::vector<SeriesKey>& keys, Aspect aspect);

/// As short as it can be and still differ from those of `all`.
std::string series_name(const SeriesKey& key, const std::set<SeriesKey>& all);

/// How the nearest of `others` differs, such as "cpu ('A', not 'B')"; empty if there is none.
std::string nearest_difference(const SeriesKey& key, const std::set<SeriesKey>& others);

}  // namespace headroom
