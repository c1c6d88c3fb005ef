#pragma once

#include <vector>

#include "analysis/code/loop.hpp"
#include "analysis/loops/flow_graph.hpp"

namespace headroom {

struct NestedLoop {
  std::size_t header = 0;
  int parent = -1;
  LoopLevel level = LoopLevel::single;
  bool is_irreducible = false;
  std::vector<std::size_t> blocks;  ///< sorted; with those of its child loops

  bool contains(std::size_t block) const { return std::ranges::binary_search(blocks, block); }
};

struct LoopNest {
  std::vector<NestedLoop> loops;   ///< each is followed by its descendants; siblings are in address order
  std::vector<int> loop_of_block;  ///< the innermost one, or -1

  std::vector<std::size_t> own_blocks(std::size_t loop) const;
};

/// A loop is a strongly connected set of blocks, and its header the one that a depth-first walk from the
/// entry meets first. Its children are the loops that remain without the header. Where the graph is
/// reducible, these are the natural loops, those with one header merged.
LoopNest find_loops(const FlowGraph& graph);

/// The conditional branches that leave the loop, or, if none does, those that go back to its header: sorted
/// indices of instructions.
std::vector<std::size_t> control_branches(const FlowGraph& graph, const NestedLoop& loop);

}  // namespace headroom
