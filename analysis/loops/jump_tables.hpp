#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "analysis/loops/flow_graph.hpp"

namespace headroom {

/// The unsigned number of `bytes` bytes that the loaded program holds at an address, if the binary tells it.
using NumberReader = std::function<std::optional<std::uint64_t>(std::uint64_t address, unsigned bytes)>;

/// Adds the edges of every indirect jump whose target is `base + scale x table[index]`. Any other indirect
/// jump counts as leaving the function.
void resolve_jump_tables(FlowGraph& graph, const NumberReader& read_number);

}  // namespace headroom
