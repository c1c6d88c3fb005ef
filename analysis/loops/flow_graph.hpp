#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/code/instruction.hpp"

namespace headroom {

/// Instructions [begin, end) of a FlowGraph, which always run together.
struct Block {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::vector<std::size_t> successors;  ///< distinct; the next block first, where control falls into it
  std::vector<std::size_t> predecessors;
};

/// The control-flow graph of one function. Code that the entry does not reach, such as the handlers of
/// exceptions, is in it too. Jumps out of the function have no edge.
class FlowGraph {
 public:
  /// `instructions` are sorted by address, and one of them is at `entry`.
  FlowGraph(std::vector<Instruction> instructions, std::uint64_t entry);

  /// Gives indirect jumps their edges: from the index of a jump to those of its targets. Renumbers the
  /// blocks.
  void add_jumps(std::map<std::size_t, std::vector<std::size_t>> targets_of_jump);

  const std::vector<Instruction>& instructions() const { return instructions_; }
  std::span<const Instruction> instructions_of(std::size_t block) const;
  std::optional<std::size_t> index_at(std::uint64_t address) const;

  /// In the order of their addresses.
  const std::vector<Block>& blocks() const { return blocks_; }
  std::size_t entry_block() const { return block_of_[entry_]; }
  std::size_t block_of(std::size_t instruction) const { return block_of_[instruction]; }

 private:
  bool falls_through(std::size_t instruction) const;
  void link_blocks();

  std::vector<Instruction> instructions_;
  std::size_t entry_;
  std::map<std::size_t, std::vector<std::size_t>> targets_of_jump_;
  std::vector<Block> blocks_;
  std::vector<std::size_t> block_of_;
};

}  // namespace headroom
