#pragma once

#include <functional>

#include "pipeline/parallel/readers.hpp"

namespace headroom {

/// Collective. For formats in which one rank reads a whole run: deals the runs out by the size of their
/// parts, and gives the root the tables of all, in order.
std::vector<Tables> read_whole_runs(
    const Ranks& ranks, const RunsToRead& runs,
    const std::function<Tables(const RunInput&, const std::string& run)>& read);

/// The ReadRuns of ONE View folders, and of VTune's results and reports.
std::vector<Tables> read_vtune_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments);
std::vector<Tables> read_maqao_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments);

}  // namespace headroom
