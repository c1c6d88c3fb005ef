#include "analysis/loops/loop_nest.hpp"

#include <algorithm>
#include <numeric>

namespace headroom {
namespace {

/// Threaded interpreters would otherwise nest once for each handler.
constexpr int deepest_nest = 32;

/// Splits sets of blocks into strongly connected components by Kosaraju's algorithm, from one depth-first
/// walk: the blocks of a component all descend from its header, so the walk's order holds within each of them
/// too.
class NestBuilder {
 public:
  explicit NestBuilder(const FlowGraph& graph)
      : blocks_(graph.blocks()), walk_of_(blocks_.size()), finish_(blocks_.size()), is_open_(blocks_.size()) {
    walk_from(graph.entry_block());
    for (std::size_t block = 0; block < blocks_.size(); ++block) walk_from(block);
  }

  LoopNest build() && {
    nest_.loop_of_block.assign(blocks_.size(), -1);
    std::vector<std::size_t> all(blocks_.size());
    std::iota(all.begin(), all.end(), 0);
    add_loops_among(std::move(all), -1, 0);
    return std::move(nest_);
  }

 private:
  void walk_from(std::size_t root) {
    if (walk_of_[root] != 0) return;
    walk_of_[root] = ++walks_;
    std::vector<std::pair<std::size_t, std::size_t>> trail{{root, 0}};
    while (!trail.empty()) {
      auto& [block, edges_followed] = trail.back();
      if (edges_followed == blocks_[block].successors.size()) {
        finish_[block] = finished_++;
        trail.pop_back();
      } else if (const std::size_t next = blocks_[block].successors[edges_followed++]; walk_of_[next] == 0) {
        walk_of_[next] = walks_;
        trail.emplace_back(next, 0);
      }
    }
  }

  /// Closes and returns the open blocks that reach `header`.
  std::vector<std::size_t> take_component(std::size_t header) {
    std::vector<std::size_t> component{header};
    is_open_[header] = false;
    for (std::size_t next = 0; next < component.size(); ++next) {
      for (const std::size_t earlier : blocks_[component[next]].predecessors) {
        if (is_open_[earlier]) component.push_back(earlier);
        is_open_[earlier] = false;
      }
    }
    std::ranges::sort(component);
    return component;
  }

  /// Padding and exception handlers, which only later walks reach, do not count as ways in.
  bool has_side_entry(const NestedLoop& loop) const {
    return std::ranges::any_of(loop.blocks, [&](std::size_t block) {
      return block != loop.header &&
             std::ranges::any_of(blocks_[block].predecessors, [&](std::size_t earlier) {
               return walk_of_[earlier] == walk_of_[block] && !loop.contains(earlier);
             });
    });
  }

  std::vector<NestedLoop> loops_among(std::vector<std::size_t> region) {
    std::ranges::sort(region, std::greater(), [&](std::size_t block) { return finish_[block]; });
    for (const std::size_t block : region) is_open_[block] = true;
    std::vector<NestedLoop> loops;
    for (const std::size_t header : region) {
      if (!is_open_[header]) continue;
      NestedLoop loop{.header = header, .blocks = take_component(header)};
      if (loop.blocks.size() > 1 || std::ranges::count(blocks_[header].successors, header) > 0)
        loops.push_back(std::move(loop));
    }
    std::ranges::sort(loops, {}, &NestedLoop::header);
    return loops;
  }

  void add_loops_among(std::vector<std::size_t> region, int parent, int depth) {
    for (NestedLoop& loop : loops_among(std::move(region))) {
      const std::size_t index = nest_.loops.size();
      loop.parent = parent;
      loop.is_irreducible = has_side_entry(loop);
      for (const std::size_t block : loop.blocks) nest_.loop_of_block[block] = static_cast<int>(index);
      std::vector<std::size_t> body = loop.blocks;
      std::erase(body, loop.header);
      nest_.loops.push_back(std::move(loop));
      if (depth + 1 < deepest_nest) add_loops_among(std::move(body), static_cast<int>(index), depth + 1);

      const bool has_children = nest_.loops.size() > index + 1;
      nest_.loops[index].level = parent < 0 ? (has_children ? LoopLevel::outermost : LoopLevel::single)
                                            : (has_children ? LoopLevel::inbetween : LoopLevel::innermost);
    }
  }

  const std::vector<Block>& blocks_;
  std::vector<std::size_t> walk_of_;  ///< from 1
  std::vector<std::size_t> finish_;
  std::vector<bool> is_open_;
  std::size_t walks_ = 0;
  std::size_t finished_ = 0;
  LoopNest nest_;
};

}  // namespace

std::vector<std::size_t> LoopNest::own_blocks(std::size_t loop) const {
  std::vector<std::size_t> own = loops[loop].blocks;
  std::erase_if(own, [&](std::size_t block) { return loop_of_block[block] != static_cast<int>(loop); });
  return own;
}

LoopNest find_loops(const FlowGraph& graph) { return NestBuilder(graph).build(); }

std::vector<std::size_t> control_branches(const FlowGraph& graph, const NestedLoop& loop) {
  std::vector<std::size_t> exits;
  std::vector<std::size_t> latches;
  for (const std::size_t index : loop.blocks) {
    const Block& block = graph.blocks()[index];
    if (graph.instructions()[block.end - 1].flow != Flow::branch) continue;
    const auto stays = [&](std::size_t next) { return loop.contains(next); };
    if (block.successors.size() < 2 || !std::ranges::all_of(block.successors, stays))
      exits.push_back(block.end - 1);
    else if (std::ranges::count(block.successors, loop.header) > 0)
      latches.push_back(block.end - 1);
  }
  return exits.empty() ? latches : exits;
}

}  // namespace headroom
