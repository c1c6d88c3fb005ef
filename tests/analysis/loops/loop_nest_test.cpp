#include "analysis/loops/loop_nest.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "analysis/loops/paths.hpp"

namespace headroom {
namespace {

/// One instruction a block, at addresses 0, 1, ...: each branches to its target, and the last returns.
FlowGraph graph_of_branches(const std::vector<std::size_t>& targets) {
  std::vector<Instruction> instructions(targets.size() + 1);
  for (std::size_t index = 0; index < instructions.size(); ++index) {
    instructions[index].address = index;
    instructions[index].size = 1;
    instructions[index].flow = index < targets.size() ? Flow::branch : Flow::leave;
    instructions[index].target = index < targets.size() ? targets[index] : 0;
  }
  return {instructions, 0};
}

std::set<std::size_t> reached_without(const FlowGraph& graph, std::size_t start, std::size_t avoided,
                                      std::vector<std::size_t> Block::* edges) {
  std::set<std::size_t> reached;
  for (std::vector<std::size_t> open{start}; !open.empty();) {
    const std::size_t block = open.back();
    open.pop_back();
    if (block != avoided && reached.insert(block).second)
      std::ranges::copy(graph.blocks()[block].*edges, std::back_inserter(open));
  }
  return reached;
}

/// By the textbook definition: the blocks that reach a back edge without passing the header that dominates
/// it.
std::map<std::size_t, std::set<std::size_t>> natural_loops(const FlowGraph& graph) {
  std::map<std::size_t, std::set<std::size_t>> loops;
  for (std::size_t header = 0; header < graph.blocks().size(); ++header) {
    const auto not_dominated = reached_without(graph, 0, header, &Block::successors);
    for (const std::size_t latch : graph.blocks()[header].predecessors) {
      if (not_dominated.contains(latch)) continue;
      loops[header].insert(header);
      loops[header].merge(reached_without(graph, latch, header, &Block::predecessors));
    }
  }
  return loops;
}

TEST(LoopNest, EqualsTheNaturalLoopsOfRandomReducibleGraphs) {
  std::mt19937 random(7);
  int reducible = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<std::size_t> targets(2 + random() % 9);
    for (std::size_t& target : targets) target = random() % (targets.size() + 1);
    const FlowGraph graph = graph_of_branches(targets);
    const LoopNest nest = find_loops(graph);
    if (std::ranges::any_of(nest.loops, &NestedLoop::is_irreducible)) continue;
    ++reducible;
    std::map<std::size_t, std::set<std::size_t>> found;
    for (const NestedLoop& loop : nest.loops) found[loop.header] = {loop.blocks.begin(), loop.blocks.end()};
    ASSERT_EQ(found, natural_loops(graph)) << testing::PrintToString(targets);
  }
  EXPECT_GT(reducible, 500);
}

TEST(LoopNest, KeepsAnInnerLoopThatIsAlsoEnteredFromOutside) {
  const LoopNest nest = find_loops(graph_of_branches({2, 2, 2, 1}));
  ASSERT_EQ(nest.loops.size(), 2U);
  EXPECT_TRUE(nest.loops[0].is_irreducible);
  EXPECT_EQ(nest.own_blocks(0), (std::vector<std::size_t>{1, 3}));
  EXPECT_EQ(nest.loops[1].level, LoopLevel::innermost);
}

TEST(LoopPaths, CountsAChildLoopAsOneBlockAndListsEachPathOnce) {
  // Blocks 1, 3 and the loop of block 5 can each be skipped.
  const FlowGraph graph = graph_of_branches({2, 2, 4, 4, 6, 5, 0});
  const LoopNest nest = find_loops(graph);
  const LoopPaths paths(graph, nest, 0);
  EXPECT_EQ(paths.count(), 8);
  EXPECT_EQ(paths.likely(100).size(), 8U);
  EXPECT_EQ(paths.likely(3).size(), 3U);
}

}  // namespace
}  // namespace headroom
