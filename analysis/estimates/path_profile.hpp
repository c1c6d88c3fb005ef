#pragma once

#include <map>
#include <vector>

#include "analysis/loops/paths.hpp"

namespace headroom::estimates {

struct WeightedPath {
  Path path;
  double share = 0;  ///< of the iterations
};

/// After a mispredicted branch the pipeline is empty, so the first instruction behind it holds up all others,
/// and samples gather on the second. Behind a predicted one they land on the first.
struct BranchEvidence {
  double random_misses = 0;     ///< in an iteration, if the outcomes follow no pattern
  double suspected_misses = 0;  ///< the same, of the branches whose samples lie that way
  double stalled_share = 0;     ///< of the loop's samples: those on such second instructions

  void serialize(auto& archive) { archive(random_misses, suspected_misses, stalled_share); }
};

/// How the iterations of a loop go through it, as its samples tell. Code that the compiler expects not to run
/// is left out.
struct PathProfile {
  /// A few paths whose mean cost is the loop's, the most frequent first. Empty if the loop is too tangled.
  std::vector<WeightedPath> typical;
  /// Together they take every side of every branch; the first takes the likelier side of each branch.
  std::vector<Path> covering;
  /// Every block once, each after all that lead to it: what a vectorised loop runs.
  Path all;
  std::map<const Instruction*, double> frequency;  ///< the share of iterations that run an instruction
  BranchEvidence branches;
};

PathProfile profile_paths(const FlowGraph& graph, const LoopNest& nest, std::size_t loop,
                          const std::map<std::uint64_t, std::uint64_t>& samples_by_address);

}  // namespace headroom::estimates
