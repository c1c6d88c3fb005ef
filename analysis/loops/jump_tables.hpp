#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "analysis/loops/flow_graph.hpp"

namespace headroom {

/// The unsigned number of `bytes` bytes that the loaded program holds at an address, if the binary tells it.
using NumberReader = std::function<std::optional<std::uint64_t>(std::uint64_t address, unsigned bytes)>;

/// Adds the edges of every indirect jump whose target is `base + scale x table[index]`. Any other indirect
/// jump counts as leaving the function. Returns the targets at which the graph has no instruction: the
/// reading of the code may have lost its step there.
std::vector<std::uint64_t> resolve_jump_tables(FlowGraph& graph, const NumberReader& read_number);

}  // namespace headroom
