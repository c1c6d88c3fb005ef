#pragma once

#include "analysis/estimates/loop_model.hpp"
#include "analysis/estimates/vector_body.hpp"

namespace headroom::estimates {

/// The first thing in the code of an innermost loop that no compiler vectorises, recurrences apart.
/// `covering` are the bodies of Routes::covering.
Obstacle find_obstacle(const std::vector<Body>& covering, const Callees& callees, const LoopData& data);

}  // namespace headroom::estimates
