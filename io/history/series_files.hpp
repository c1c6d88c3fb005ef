#pragma once

#include <filesystem>
#include <vector>

#include "analysis/regression/night.hpp"

namespace headroom {

/// The series of one table, or of any number of Google Benchmark's JSON files and ReFrame's perflogs. A
/// folder stands for all such files below it. Values are in the order of their dates if all have one, and
/// otherwise in that of the files.
std::vector<ValueSeries> read_series_files(const std::vector<std::filesystem::path>& paths, Texts& warnings);

}  // namespace headroom
