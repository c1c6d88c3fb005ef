#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "analysis/model/table.hpp"

// The vocabulary of a store: its metrics and summary rows, and which of its parts compare runs.

namespace headroom {

/// The report draws the three differently.
enum class Basis { measured, bound, predicted };
std::string_view name_of(Basis basis);

struct MetricDefinition {
  std::string_view name;
  std::string_view group;  ///< the report's heading above it
  std::string_view label;
  std::string_view unit;  ///< "s", "%", "x" or empty
  std::string_view definition;
  Basis basis = Basis::measured;
  bool rests_on_waiting = false;  ///< or on wall time: a run's doubt carries over to it
  bool compares_runs = false;     ///< computed anew whenever runs are put together
};

/// In the order of the report.
std::span<const MetricDefinition> metric_definitions();
/// nullptr for a name that this release does not know.
const MetricDefinition* find_metric(std::string_view name);

/// Collects the `metrics` rows of one run.
class MetricRows {
 public:
  /// `doubt` is the run's, from the `runs` table.
  MetricRows(std::string run, std::string doubt);

  /// The value is absent if `gap`, the reason why it cannot be known, is not empty, or if it is not finite.
  void add(std::string_view name, double value, std::string_view gap = {}, double reported = absent);
  const Table& table() const { return table_; }

 private:
  std::string run_;
  std::string doubt_;
  Table table_;
};

/// Absent if the run has no such metric.
double metric_value(const Tables& tables, std::string_view run, std::string_view name);
/// Empty if the run's summary has no such key.
std::string summary_value(const Tables& tables, std::string_view run, std::string_view key);

struct SummaryKey {
  std::string_view key;
  std::string_view label;
};
/// In the order of the report; other keys follow under their own name.
std::span<const SummaryKey> summary_keys();

/// Whether a table is computed from several runs. All others have a `run` column, and a run's rows in them
/// depend on no other run.
bool compares_runs(std::string_view table);

/// "r0", "r1", ...
std::string run_id(std::size_t index);
Column run_column();
/// `table` with a first column `run` that holds `run`.
Table of_run(const std::string& run, const Table& table);

struct RunEntry {
  std::string name;
  std::string source;  ///< the input's format
  std::string path;
  int ranks = 1;
  int threads = 0;
  bool has_all_threads = true;
  std::string doubt;
};
Table runs_table(const std::string& run, const RunEntry& entry);

Table empty_summary_table();
/// It has no `run` column yet.
Table empty_intervals_table();

// Forms of the summary's `machine`. A history compares them with those of earlier nights, so they must stay.

/// "9 nodes, a to i", or the name of the only one.
std::string node_range_text(std::int64_t count, const std::string& first, const std::string& last);
/// The names of up to four nodes; else their range.
std::string node_list_text(const std::set<std::string>& nodes);

}  // namespace headroom
