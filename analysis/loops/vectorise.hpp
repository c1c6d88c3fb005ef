#pragma once

#include <optional>

#include "analysis/loops/what_if.hpp"

namespace headroom {

struct VectorisingRules {
  bool packs_scalar_integers = true;
  /// Accesses whose address is at least this regular become one packed access; the others go lane by lane.
  Change least_regular_packed = Change::computed;
};

/// Merges as many iterations as the narrowest data needs to fill a vector of `model`'s processor, without
/// asking whether dependences allow it. Packable work becomes packed instructions, induction variables and
/// the branches on them step once, and everything else, calls included, is repeated for each iteration.
/// Nothing if no two iterations fit in a vector.
std::optional<LoopBody> vectorise(const TracedPath& path, const VectorisingRules& rules,
                                  const CycleModel& model);

}  // namespace headroom
