#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/history/dated_value.hpp"

namespace headroom {

bool is_benchmark_json(std::string_view text);

/// The output of one run of a Google Benchmark program: the median real time of each benchmark in seconds,
/// and its CPU time and counters as optional series.
std::vector<DatedValue> parse_benchmark_json(const std::string& file, std::string_view text);

}  // namespace headroom
