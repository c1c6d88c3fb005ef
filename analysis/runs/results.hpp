#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

// What the tables of all runs share: the runs' ids and their summary.

namespace headroom {

/// The report draws the three differently.
enum class Basis { measured, bound, predicted };
std::string_view name_of(Basis basis);

/// Empty if the run's summary has no such key.
std::string summary_value(const Tables& tables, std::string_view run, std::string_view key);

struct SummaryKey {
  std::string_view key;
  std::string_view label;
};
/// In the order of the report; other keys follow under their own name.
std::span<const SummaryKey> summary_keys();

/// "r0", "r1", ...
std::string run_id(std::size_t index);
/// The inverse; 0 for text that is no id.
std::size_t run_index(std::string_view id);
/// `table` with a first column `run` that holds `run`.
Table of_run(const std::string& run, const Table& table);

// Forms of the summary's `machine`. A history compares them with those of earlier nights, so they must stay.

/// "9 nodes, a to i", or the name of the only one.
std::string node_range_text(std::int64_t count, const std::string& first, const std::string& last);
/// The names of up to four nodes; else their range.
std::string node_list_text(const std::set<std::string>& nodes);

/// The id of the run that `wanted` names, by its id or else its name. Throws an InputError if none does.
std::string find_run(const Tables& tables, const std::string& wanted);

}  // namespace headroom
