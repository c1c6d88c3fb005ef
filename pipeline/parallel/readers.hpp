#pragma once

#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/parallel/ranks.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// The inputs of one format, and the id (rN) of each.
struct RunsToRead {
  std::vector<RunInput> inputs;
  Texts ids;
};

/// Collective. Gives the root the per-run tables of each input, in order; other ranks' results are ignored.
/// `arguments` are those of `analyze`.
using ReadRuns = std::vector<Tables> (*)(const Ranks& ranks, const RunsToRead& runs,
                                         const Arguments& arguments);

/// Collective. The runs that the positional arguments name.
std::vector<RunInput> find_runs(const Ranks& ranks, const Arguments& arguments);

/// Collective. Reads the runs, each format in its own way. Gives the root the per-run tables of all, and the
/// privacy of what any rank has read.
Tables read_runs(const Ranks& ranks, const std::vector<RunInput>& inputs, const Arguments& arguments);

}  // namespace headroom
