#pragma once

#include "io/maqao/one_view.hpp"

// A reader for each of ONE View's tables. Columns are found by name, since their order and set vary.

namespace headroom::maqao {

ThreadRows read_threads(const std::filesystem::path& file);
std::vector<FunctionRow> read_functions(const std::filesystem::path& file);
/// Without their models.
std::vector<LoopRow> read_loops(const std::filesystem::path& file);
LoopModel read_loop_model(const std::filesystem::path& file);
std::vector<UnitRow> read_units(const std::filesystem::path& file);
std::optional<ScalingRow> read_scaling(const std::filesystem::path& file, double run_index);
/// The columns `metric` and `value`.
Settings read_pairs(const std::filesystem::path& file);

}  // namespace headroom::maqao
