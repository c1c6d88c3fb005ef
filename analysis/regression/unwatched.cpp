#include "analysis/regression/unwatched.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/regression/gate.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

/// One reading of a night beside the earlier ones.
struct ReadingChange {
  ReadingChange(const GroupTiming& night, std::span<const GroupTiming* const> earlier,
                const std::string& name)
      : reading(reading_in(night, name)), value(median(reading.values)) {
    for (const GroupTiming* measurement : earlier) {
      const Reals values = reading_in(*measurement, name).values;
      if (earlier.size() == 1) usual = values;
      if (earlier.size() > 1 && !values.empty()) usual.push_back(median(values));
    }
    reference = median(usual);
  }

  double change() const { return value - reference; }

  /// A night has hundreds of readings, so each must pass five deviations, and more while few nights tell how
  /// large one is.
  double margin() const {
    Reals deviations = usual;
    for (double& deviation : deviations) deviation -= reference;
    const double count = as_real(usual.size());
    const double least_share = usual.size() < Gate::fewest_nights ? 0.25 : 0.1;
    return std::max({least_share * reference, (5 + 20 / count) * robust_deviation(deviations),
                     4 * std::sqrt(reading.sample * (value + reference / count))});
  }

  Reading reading;
  Reals usual;  ///< of each earlier night, or the repetitions of a single one
  double value = absent;
  double reference = absent;
};

/// Models are no measurements, and the rest tell of the machine or of the recording.
bool is_worth_listing(const std::string& name) {
  if (name.starts_with(function_prefix)) return name != function_prefix;
  const MetricDefinition* metric = find_metric(name);
  if (!metric) return name == mpi_time_name;
  const Texts of_recording{"preempted_s", "unsampled_s", "truncated_stacks_pct", "mpi_analysed_pct"};
  return metric->basis == Basis::measured && !metric->compares_runs &&
         metric->group != metric_list::coverage_group && std::ranges::count(of_recording, name) == 0;
}

/// The least change that anyone would act on. `thread_s` is the time of all working threads.
double least_change_listed(const std::string& unit, double thread_s) {
  if (unit == "s") return 0.01 * thread_s;
  if (unit == "bytes") return 1e5;
  return unit == "MB" || unit == "%" ? 3 : 0;
}

/// A time that moved as the total time did is no news.
bool follows_total(const ReadingChange& part, const ReadingChange& total) {
  const double expected = part.reference * total.change() / total.reference;
  return unit_of_reading(part.reading.name) == "s" && std::abs(part.change() - expected) < part.margin();
}

bool is_explained_by_callee(const ReadingChange& caller, const std::vector<ReadingChange>& all,
                            const RunGroup& runs) {
  const auto function_of = [](const ReadingChange& change) {
    const std::string& name = change.reading.name;
    return name.starts_with(function_prefix) ? name.substr(function_prefix.size()) : "";
  };
  if (function_of(caller).empty() || runs.runs.empty()) return false;
  const std::set<std::string> below = code_below(*runs.tables, runs.runs.front(), function_of(caller));
  return std::ranges::any_of(all, [&](const ReadingChange& callee) {
    const std::string name = function_of(callee);
    return !name.empty() && below.contains(name) && callee.change() / caller.change() > 0.5 &&
           !code_below(*runs.tables, runs.runs.front(), name).contains(function_of(caller));
  });
}

}  // namespace

std::vector<UnwatchedRow> unwatched_changes(const std::string& series, const GroupTiming& night,
                                            const RunGroup& runs, std::span<const GroupTiming* const> earlier,
                                            const std::vector<Watch>& watches) {
  constexpr std::size_t most_listed = 10;
  const ReadingChange total(night, earlier, std::string(total_time_name));
  const std::optional<RunRow> run =
      runs.runs.empty() ? std::nullopt : runs.tables->first<RunRow>(runs.runs.front());
  const double thread_s = or_zero(total.reference * std::fmax(run ? run->resources : 1, 1));
  std::set<std::string> names;
  for (const Reading& reading : night.readings) names.insert(reading.name);
  if (!earlier.empty()) {
    for (const Reading& reading : earlier.back()->readings) names.insert(reading.name);
  }

  std::vector<ReadingChange> changes;
  for (const std::string& name : names) {
    if (!is_worth_listing(name)) continue;
    ReadingChange change(night, earlier, name);
    if (earlier.size() > 1 && change.usual.size() < Gate::fewest_nights) continue;
    const double size = std::abs(change.change());
    if (size > change.margin() && size > least_change_listed(unit_of_reading(name), thread_s) &&
        !follows_total(change, total))
      changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater{}, [](const ReadingChange& change) {
    return std::abs(change.change()) / std::max(change.value, change.reference);
  });

  std::vector<UnwatchedRow> rows;
  for (const ReadingChange& change : changes) {
    const std::string& name = change.reading.name;
    if (rows.size() == most_listed) break;
    if (std::ranges::count(watches, name, &Watch::name) > 0 || is_explained_by_callee(change, changes, runs))
      continue;
    rows.push_back({.series = series,
                    .what = name,
                    .value = change.value,
                    .reference = change.reference,
                    .unit = unit_of_reading(name),
                    .change_pct = change.reference > 0 ? 100 * change.change() / change.reference : absent});
  }
  return rows;
}

std::string unwatched_text(const std::vector<UnwatchedRow>& changes) {
  Texts sentences;
  for (const UnwatchedRow& row : changes) {
    sentences.push_back(fmt::format("{} {} from {} to {}.", row.what,
                                    row.value > row.reference ? "rose" : "fell",
                                    amount_text(row.reference, row.unit), amount_text(row.value, row.unit)));
  }
  return joined(sentences, " ");
}

}  // namespace headroom
