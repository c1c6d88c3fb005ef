#include "analysis/loops/flow_graph.hpp"

#include <algorithm>

namespace headroom {

FlowGraph::FlowGraph(std::vector<Instruction> instructions, std::uint64_t entry)
    : instructions_(std::move(instructions)), entry_(index_at(entry).value()) {
  for (std::size_t index = 0; index < instructions_.size(); ++index) {
    const Instruction& instruction = instructions_[index];
    if (instruction.flow != Flow::jump && instruction.flow != Flow::branch) continue;
    if (const auto target = index_at(instruction.target)) targets_of_jump_[index] = {*target};
  }
  link_blocks();
}

void FlowGraph::add_jumps(std::map<std::size_t, std::vector<std::size_t>> targets_of_jump) {
  targets_of_jump_.merge(targets_of_jump);
  link_blocks();
}

std::span<const Instruction> FlowGraph::instructions_of(std::size_t block) const {
  return std::span(instructions_).subspan(blocks_[block].begin, blocks_[block].end - blocks_[block].begin);
}

std::optional<std::size_t> FlowGraph::index_at(std::uint64_t address) const {
  const auto found = std::ranges::lower_bound(instructions_, address, {}, &Instruction::address);
  if (found == instructions_.end() || found->address != address) return std::nullopt;
  return found - instructions_.begin();
}

bool FlowGraph::falls_through(std::size_t instruction) const {
  const Instruction& from = instructions_[instruction];
  // A cold part may happen to end where its function begins.
  return from.goes_on() && instruction + 1 < instructions_.size() && instruction + 1 != entry_ &&
         instructions_[instruction + 1].address == from.address + from.size;
}

void FlowGraph::link_blocks() {
  std::vector<bool> is_target(instructions_.size());
  for (const auto& [jump, targets] : targets_of_jump_)
    for (const std::size_t target : targets) is_target[target] = true;

  blocks_.clear();
  block_of_.clear();
  for (std::size_t index = 0; index < instructions_.size(); ++index) {
    if (index == 0 || is_target[index] || !falls_through(index - 1) ||
        instructions_[index - 1].flow == Flow::branch)
      blocks_.push_back({.begin = index});
    blocks_.back().end = index + 1;
    block_of_.push_back(blocks_.size() - 1);
  }

  const auto link = [&](std::size_t from, std::size_t to) {
    std::vector<std::size_t>& predecessors = blocks_[to].predecessors;
    if (!predecessors.empty() && predecessors.back() == from) return;
    predecessors.push_back(from);
    blocks_[from].successors.push_back(to);
  };
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    const std::size_t last = blocks_[block].end - 1;
    if (falls_through(last)) link(block, block + 1);
    if (const auto jump = targets_of_jump_.find(last); jump != targets_of_jump_.end())
      for (const std::size_t target : jump->second) link(block, block_of_[target]);
  }
}

}  // namespace headroom
