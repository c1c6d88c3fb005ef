#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/regression/night.hpp"
#include "analysis/scaling/series.hpp"

// Series come in the order of their first rows. A table without a `series` column is one series, "all".

namespace headroom {

/// Reads the columns `series`, `resources`, `seconds`, `kind` and `nodes`. The argument `kind` is for the
/// rows that give none.
std::vector<TimingSeries> parse_timings_table(const std::string& file, std::string_view text,
                                              ScalingKind kind, Texts& warnings);

/// Reads the columns `series`, `value` and `label`. A series with a value at or below zero has no ratios: all
/// its values are absent, and it is an error if that leaves no series.
std::vector<ValueSeries> parse_values_table(const std::string& file, std::string_view text, Texts& warnings);

}  // namespace headroom
