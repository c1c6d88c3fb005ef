#include "io/csv/series_tables.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "analysis/base/error.hpp"
#include "io/csv/user_table.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"

namespace headroom {
namespace {

constexpr std::size_t series_column = 0;

struct SeriesRows {
  std::string name;
  std::vector<std::size_t> rows;
};

std::vector<SeriesRows> rows_by_series(const UserTable& table, Texts& warnings) {
  std::vector<SeriesRows> all_series;
  std::map<std::string, std::size_t> position_of;
  std::map<std::string, std::string> first_spelling;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const std::string name = table.has(series_column) ? table.texts(series_column)[row] : "all";
    if (name.empty())
      throw InputError("{}; name the series in every row", table.describe(row, series_column));
    const auto [entry, is_new] = position_of.emplace(name, all_series.size());
    if (is_new) {
      all_series.push_back({name, {}});
      const std::string& first = first_spelling.emplace(lower_case(name), name).first->second;
      if (first != name) {
        warnings.push_back(fmt::format("{}, which differs from '{}' only in letter case, and counts apart",
                                       table.describe(row, series_column), first));
      }
    }
    all_series[entry->second].rows.push_back(row);
  }
  return all_series;
}

std::optional<ScalingKind> stated_kind(const UserTable& table, std::size_t column, const SeriesRows& series) {
  std::optional<ScalingKind> stated;
  for (const std::size_t row : series.rows) {
    const std::string word = lower_case(table.texts(column)[row]);
    if (word.empty()) continue;
    if (word != "strong" && word != "weak") {
      throw InputError("{}; expected strong or weak", table.describe(row, column));
    }
    const ScalingKind kind = word == "weak" ? ScalingKind::weak : ScalingKind::strong;
    if (stated.value_or(kind) != kind) {
      throw InputError("{}, unlike earlier rows of its series; give each kind a series of its own",
                       table.describe(row, column));
    }
    stated = kind;
  }
  return stated;
}

/// A sum under the values would look like the worst regression of all.
void refuse_totals(const UserTable& table, std::size_t column, const SeriesRows& series) {
  const Texts words{"total", "sum", "average", "mean"};
  for (const std::size_t row : series.rows) {
    if (std::ranges::count(words, lower_case(table.texts(column)[row])) > 0)
      throw InputError("{}; remove the row of totals", table.describe(row, column));
  }
}

/// A table exported newest first would turn every slowdown into a gain. Only ISO dates sort as text.
void refuse_newest_first(const UserTable& table, std::size_t column, const SeriesRows& series) {
  Texts dates;
  for (const std::size_t row : series.rows) {
    const std::string& date = dates.emplace_back(table.texts(column)[row]);
    if (date.size() < 10 || date[4] != '-' || date[7] != '-') return;
  }
  if (dates.front() > dates.back() && std::ranges::is_sorted(dates, std::greater{})) {
    throw InputError("{}, the newest of its series; sort the rows with the oldest first",
                     table.describe(series.rows.front(), column));
  }
}

}  // namespace

std::vector<TimingSeries> parse_timings_table(const std::string& file, std::string_view text,
                                              ScalingKind kind, Texts& warnings) {
  constexpr std::size_t resources_column = 1, seconds_column = 2, kind_column = 3, nodes_column = 4;
  const UserTable table(
      file, text,
      {{{"series"}, false}, {{"resources"}}, {{"seconds"}}, {{"kind"}, false}, {{"nodes"}, false}});
  const Reals resources = table.numbers(resources_column);
  const Reals seconds = table.numbers(seconds_column);
  std::vector<TimingSeries> all_series;
  for (const SeriesRows& series : rows_by_series(table, warnings)) {
    std::vector<Timing> timings;
    double one_node_resources = absent;
    for (const std::size_t row : series.rows) {
      if (!is_plausible_resources(resources[row])) {
        throw InputError("{}; expected a count from 1 to 10^12", table.describe(row, resources_column));
      }
      // A column of that name may also hold the hosts' names, or a share of one node.
      const double nodes = parse_number(table.texts(nodes_column)[row]);
      if (nodes > 0 && nodes <= 1) one_node_resources = std::fmax(one_node_resources, resources[row]);
      if (is_absent(seconds[row])) {
        warnings.push_back(table.describe(row, seconds_column) + "; the row is left out");
      } else if (is_plausible_seconds(seconds[row])) {
        timings.push_back({resources[row], seconds[row]});
      } else {
        throw InputError("{}; expected a time above zero, from 10^-30 to 10^30",
                         table.describe(row, seconds_column));
      }
    }
    all_series.push_back({.name = series.name,
                          .kind = stated_kind(table, kind_column, series).value_or(kind),
                          .timings = timings,
                          .one_node_resources = one_node_resources});
  }
  return all_series;
}

std::vector<ValueSeries> parse_values_table(const std::string& file, std::string_view text, Texts& warnings) {
  constexpr std::size_t value_column = 1, date_column = 2, label_column = 3;
  const UserTable table(file, text,
                        {{{"series"}, false},
                         {{"value", "seconds"}},
                         {{"date", "timestamp", "time"}, false},
                         {{"label", "commit", "revision"}, false}});
  const Reals values = table.numbers(value_column);
  std::vector<ValueSeries> all_series;
  Texts refusals;
  for (const SeriesRows& series : rows_by_series(table, warnings)) {
    refuse_totals(table, date_column, series);
    refuse_newest_first(table, date_column, series);
    const auto bad = std::ranges::find_if(series.rows, [&](std::size_t row) { return values[row] <= 0; });
    const bool is_usable = bad == series.rows.end();
    if (!is_usable) {
      refusals.push_back(
          table.describe(*bad, value_column) +
          "; a series is judged only if its values are above zero, so leave a failed run's cell empty");
    }
    ValueSeries& own = all_series.emplace_back(ValueSeries{series.name});
    for (const std::size_t row : series.rows) {
      own.values.push_back(is_usable ? values[row] : absent);
      if (table.has(label_column)) own.labels.push_back(table.texts(label_column)[row]);
    }
  }
  if (refusals.size() == all_series.size()) throw InputError("{}", refusals.front());
  warnings.insert(warnings.end(), refusals.begin(), refusals.end());
  return all_series;
}

}  // namespace headroom
