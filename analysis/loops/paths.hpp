#pragma once

#include <vector>

#include "analysis/loops/flow_graph.hpp"
#include "analysis/loops/loop_nest.hpp"

namespace headroom {

/// One instruction on a path.
struct PathStep {
  const Instruction* instruction = nullptr;
  bool decides_exit = false;  ///< one of the loop's control branches
  /// The registers that child loops overwrite between the step before and this one.
  std::vector<Register> overwritten;
};

/// The loop's own instructions on one way from its header back to it. Valid as long as the graph.
using Path = std::vector<PathStep>;

/// The ways through one iteration of a loop, each child loop counting as one block.
class LoopPaths {
 public:
  /// A block of the loop's own, or a child loop.
  struct Node {
    std::size_t block = 0;
    int child = -1;
    std::vector<std::size_t> successors;  ///< the likely ones; node 0, the header, ends the iteration
    // From here to the end of the iteration:
    double paths = 0;
    double likely_paths = 0;
    std::size_t rare_blocks = 0;
  };

  LoopPaths(const FlowGraph& graph, const LoopNest& nest, std::size_t loop);

  /// Absent if there are too many to count.
  double count() const;
  /// Of the paths that go through the least code that the compiler expects not to run.
  double likely_count() const { return nodes_.front().likely_paths; }
  /// All the likely paths, or `most` of them at most, spread evenly; always the same ones.
  std::vector<Path> likely(std::size_t most) const;

  const std::vector<Node>& nodes() const { return nodes_; }
  /// Whether the nodes form a cycle that avoids the header.
  bool has_inner_cycle() const { return has_inner_cycle_; }
  /// `route` are nodes, from the header on.
  Path steps_of(const std::vector<std::size_t>& route) const;

 private:
  void link_nodes();
  void count_paths();
  void count_from(Node& node) const;
  /// The nodes of the likely path that lies at `position`, from 0 to 1, in their enumeration.
  std::vector<std::size_t> route_at(double position) const;

  const FlowGraph& graph_;
  const LoopNest& nest_;
  std::size_t loop_;
  std::vector<Node> nodes_;
  bool has_inner_cycle_ = false;
};

}  // namespace headroom
