#include "analysis/loops/paths.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <set>
#include <utility>

namespace headroom {
namespace {

constexpr double most_counted_paths = 1e300;

void add_written_registers(const FlowGraph& graph, const NestedLoop& loop, std::vector<Register>& names) {
  for (const std::size_t block : loop.blocks)
    for (const Instruction& instruction : graph.instructions_of(block))
      for (const Register name : instruction.outputs())
        if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

LoopPaths::LoopPaths(const FlowGraph& graph, const LoopNest& nest, std::size_t loop)
    : graph_(graph), nest_(nest), loop_(loop) {
  link_nodes();
  count_paths();
}

double LoopPaths::count() const {
  return has_inner_cycle_ || nodes_.front().paths >= most_counted_paths ? absent : nodes_.front().paths;
}

void LoopPaths::link_nodes() {
  const NestedLoop& loop = nest_.loops[loop_];
  std::map<std::size_t, std::size_t> node_at;
  const auto node_of = [&](std::size_t block) {
    int child = -1;
    for (int inner = nest_.loop_of_block[block]; inner != static_cast<int>(loop_);) {
      child = inner;
      block = nest_.loops[static_cast<std::size_t>(inner)].header;
      inner = nest_.loops[static_cast<std::size_t>(inner)].parent;
    }
    const auto [found, is_new] = node_at.emplace(block, nodes_.size());
    if (is_new) nodes_.push_back({block, child});
    return found->second;
  };
  node_of(loop.header);
  for (const std::size_t block : loop.blocks) {
    const std::size_t from = node_of(block);
    for (const std::size_t next : graph_.blocks()[block].successors) {
      if (!loop.contains(next)) continue;
      const std::size_t to = node_of(next);
      const bool is_inside_child = to == from && nodes_[from].child >= 0;
      if (!is_inside_child && std::ranges::count(nodes_[from].successors, to) == 0)
        nodes_[from].successors.push_back(to);
    }
  }
}

/// Visits each node after its successors.
void LoopPaths::count_paths() {
  std::vector<std::vector<std::size_t>> predecessors(nodes_.size());
  std::vector<std::size_t> uncounted_successors(nodes_.size());
  std::vector<std::size_t> ready;
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (const std::size_t next : nodes_[node].successors) {
      if (next == 0) continue;
      predecessors[next].push_back(node);
      ++uncounted_successors[node];
    }
    if (uncounted_successors[node] == 0) ready.push_back(node);
  }
  for (std::size_t done = 0; done < ready.size(); ++done) {
    count_from(nodes_[ready[done]]);
    for (const std::size_t earlier : predecessors[ready[done]])
      if (--uncounted_successors[earlier] == 0) ready.push_back(earlier);
  }
  has_inner_cycle_ = ready.size() < nodes_.size();
}

void LoopPaths::count_from(Node& node) const {
  static const Node end{.paths = 1, .likely_paths = 1};
  const auto rest = [&](std::size_t next) -> const Node& { return next == 0 ? end : nodes_[next]; };
  node.rare_blocks = SIZE_MAX;
  for (const std::size_t next : node.successors) {
    node.paths = std::min(node.paths + rest(next).paths, most_counted_paths);
    node.rare_blocks = std::min(node.rare_blocks, rest(next).rare_blocks);
  }
  // From here on, only the likely edges matter.
  std::erase_if(node.successors, [&](std::size_t next) { return rest(next).rare_blocks > node.rare_blocks; });
  for (const std::size_t next : node.successors)
    node.likely_paths = std::min(node.likely_paths + rest(next).likely_paths, most_counted_paths);
  node.rare_blocks += std::ranges::any_of(graph_.instructions_of(node.block), &Instruction::is_rare);
}

std::vector<std::size_t> LoopPaths::route_at(double position) const {
  std::vector<std::size_t> route;
  std::size_t node = 0;
  do {
    route.push_back(node);
    const Node& from = nodes_[node];
    for (const std::size_t next : from.successors) {
      node = next;
      const double share = (next == 0 ? 1 : nodes_[next].likely_paths) / from.likely_paths;
      if (position < share || next == from.successors.back()) {
        position /= share;
        break;
      }
      position -= share;
    }
  } while (node != 0);
  return route;
}

Path LoopPaths::steps_of(const std::vector<std::size_t>& route) const {
  const std::vector<std::size_t> branches = control_branches(graph_, nest_.loops[loop_]);
  Path path;
  std::vector<Register> overwritten;
  for (const std::size_t index : route) {
    const Node& node = nodes_[index];
    if (node.child >= 0) {
      add_written_registers(graph_, nest_.loops[static_cast<std::size_t>(node.child)], overwritten);
      continue;
    }
    for (std::size_t at = graph_.blocks()[node.block].begin; at < graph_.blocks()[node.block].end; ++at) {
      path.push_back({&graph_.instructions()[at], std::ranges::binary_search(branches, at),
                      std::exchange(overwritten, {})});
    }
  }
  // A child loop that ends the iteration comes before the next one's first step.
  path.front().overwritten = std::move(overwritten);
  return path;
}

std::vector<Path> LoopPaths::likely(std::size_t most) const {
  const double strata = std::min(likely_count(), static_cast<double>(most));
  std::set<std::vector<std::size_t>> routes;
  for (std::size_t index = 0; index < static_cast<std::size_t>(strata); ++index) {
    // An irrational offset within each stratum varies the late branches as well as the early ones.
    const auto stratum = static_cast<double>(index);
    routes.insert(route_at((stratum + std::fmod((stratum + 1) * std::numbers::phi, 1)) / strata));
  }
  std::vector<Path> paths;
  paths.reserve(routes.size());
  for (const auto& route : routes) paths.push_back(steps_of(route));
  return paths;
}

}  // namespace headroom
