#include "analysis/model/call_tree.hpp"

#include <gtest/gtest.h>

#include "analysis/calls/call_stacks.hpp"

namespace headroom {
namespace {

TEST(SparseStacks, TakeTheirTimeFromTheDenseSamples) {
  const CodeAddress first_caller{1, 10};
  const CodeAddress second_caller{1, 20};
  const CodeAddress hot{1, 30};
  const CodeAddress small{1, 40};
  const CodeAddress stackless{1, 50};
  SampledRun run{.facts = RecordingFacts{.stack_source = StackSource::unwound_sparsely}};
  run.ranks[0].threads[1].self = {1000, 1000};
  run.functions = {{first_caller, {}},
                   {second_caller, {}},
                   {hot, {.self_by_address = {{30, {960, 960}}}}},
                   {small, {.self_by_address = {{40, {10, 10}}}}},
                   {stackless, {.self_by_address = {{50, {30, 30}}}}}};
  const auto add = [&tree = run.stacks](const CodeAddress& caller, const CodeAddress& leaf, double samples) {
    const CallTree::NodeId outer = tree.child(CallTree::root, tree.intern({.code = caller}));
    tree.add(tree.child(outer, tree.intern({.code = leaf}), caller.address + 1),
             {{20 * samples, 0, 0, samples}});
  };
  add(first_caller, hot, 30);
  add(first_caller, small, 1);
  add(second_caller, hot, 10);

  weigh_stacks(run);
  EXPECT_DOUBLE_EQ(run.functions[first_caller].callee_period, 720 + 40);
  EXPECT_DOUBLE_EQ(run.functions[second_caller].callee_period, 240);
  EXPECT_DOUBLE_EQ(20 * run.functions[small].stack_scale, 10);
}

constexpr std::uint64_t call_sites = 500;

/// main calls `work` from many sites, for 1 + rank % 7 each, and from rank 3 on it calls `wait`, for the
/// rank.
CallTree tree_of_ranks(int first, int step, int ranks) {
  CallTree tree;
  const CallTree::NodeId outer = tree.child(CallTree::root, tree.intern({.name = "main"}));
  for (int rank = first; rank < ranks; rank += step) {
    std::vector<CallTree::Value> values;
    if (rank >= 3)
      values.push_back({tree.child(outer, tree.intern({.name = "wait"})), CallMetric::time, 1.0 * rank});
    const CallTree::FrameId work = tree.intern({.name = "work"});
    for (std::uint64_t site = 0; site < call_sites; ++site)
      values.push_back({tree.child(outer, work, site), CallMetric::time, 1.0 + rank % 7});
    tree.keep_rank(rank, std::move(values));
  }
  return tree;
}

TEST(CallTree, KeepsItsRanksInAnyOrderOfMergingOnBothSidesOfItsBound) {
  for (const auto& [ranks, parts] : {std::pair(50, 1), {50, 4}, {4100, 1}, {4100, 4}}) {
    CallTree tree;
    for (int part = parts - 1; part >= 0; --part) tree.merge(tree_of_ranks(part, parts, ranks));
    tree.finish();
    ASSERT_EQ(tree.frame_of(2).name, "wait");
    // All of main, `wait`, all of `work`, and one call of it.
    CallTree::Groups groups(tree.size(), {0, 2});
    groups[2] = {0, 1};
    groups[3].push_back(3);
    const std::vector<RankAmounts> sums = tree.by_rank(groups, 4, true);
    const auto figures = [&](std::size_t group) {
      const Spread& spread = sums[group].spread;
      return std::tuple(static_cast<int>(spread.ranks), spread.least, spread.most, spread.worst_rank);
    };
    const int worst = ranks / 7 * 7 - 1;
    EXPECT_EQ(figures(0), std::tuple(ranks, 500, 3500 + worst, worst));
    EXPECT_EQ(figures(1), std::tuple(ranks - 3, 3, ranks - 1, ranks - 1));
    EXPECT_EQ(sums[1].spread.sum, ranks * (ranks - 1) / 2 - 3);
    EXPECT_EQ(figures(2), std::tuple(ranks, 500, 3500, 6));
    const bool is_folded = static_cast<std::size_t>(ranks) * call_sites > CallTree::most_rank_values;
    EXPECT_EQ(figures(3), is_folded ? std::tuple(0, 0.0, 0.0, 0) : std::tuple(ranks, 1.0, 7.0, 6));
    EXPECT_EQ(std::ssize(sums[0].of_rank), is_folded ? 0 : ranks);
  }
}

}  // namespace
}  // namespace headroom
