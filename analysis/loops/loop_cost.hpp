#pragma once

#include "analysis/code/cycle_model.hpp"
#include "analysis/code/loop.hpp"
#include "analysis/loops/flow_graph.hpp"
#include "analysis/loops/loop_nest.hpp"

namespace headroom {

struct Processors {
  unsigned vector_bits = 0;        ///< of the recorded processor; 0 if unknown
  CycleModel* recorded = nullptr;  ///< null if there is no model
  CycleModel* target = nullptr;    ///< whose vectors the vectorising what-ifs use; null if there is no model
};

/// No what-if costs more than the loop as it is, and merging n iterations gains n times at most. Rewritten
/// code is costed on the recorded processor; where only the target can run it, the target's speedup is
/// applied to the recorded processor's cycles.
LoopCost cost_loop(const FlowGraph& graph, const LoopNest& nest, std::size_t loop,
                   const Processors& processors);

}  // namespace headroom
