#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/estimates/evidence.hpp"
#include "analysis/estimates/routes.hpp"

namespace headroom::estimates {

struct SeenAccess {
  std::uint64_t address = 0;
  /// To the iteration after; then `address` is that of the iteration after the sampled one.
  std::optional<std::int64_t> stride;
  /// `address` as the thread's sample before gave it, `Sighting::interval_ns` earlier.
  std::optional<std::uint64_t> previous_address;
};

/// What one sample shows of its loop.
struct Sighting {
  ThreadKey thread = 0;
  double interval_ns = 0;
  bool is_close_pair = false;
  std::optional<std::int64_t> begun;      ///< iterations of this instance so far, with the sampled one
  std::optional<std::int64_t> remaining;  ///< after the sampled one, unless the loop is left early
  bool can_leave_early = false;           ///< it has an exit that `remaining` does not foresee
  std::unordered_map<const Instruction*, SeenAccess> accesses;
};

/// Close pairs come last, and repeat samples. Replays each kept sample through the rest of its iteration and
/// the next two.
std::vector<Sighting> sight_loop(const FlowGraph& graph, const NestedLoop& loop, const Routes& routes,
                                 const LoopEvidence& evidence, unsigned vector_bits);

}  // namespace headroom::estimates
