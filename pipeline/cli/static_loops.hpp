#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/table.hpp"
#include "analysis/code/cpu.hpp"

namespace headroom {

struct StaticLoopsRequest {
  std::filesystem::path binary;
  std::optional<std::string> function;
  std::optional<Cpu> cpu;  ///< by default, for each loop, the first common processor that can run it
  std::optional<Cpu> target;
  /// They are told the share that is done: of the search for functions, and then of their analysis.
  std::function<void(double)> report_search = [](double) {};
  std::function<void(double)> report_analysis = [](double) {};
};

/// One row for each loop; functions by address, and parents before their children. Throws InputError for a
/// binary that cannot be analysed, a processor of another architecture, or a function that is not there.
Table static_loops(const StaticLoopsRequest& request, Diagnostics& diagnostics);
/// One row for each instruction of each loop.
Table static_listing(const StaticLoopsRequest& request, Diagnostics& diagnostics);

}  // namespace headroom
