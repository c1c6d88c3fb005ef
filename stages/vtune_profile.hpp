#pragma once

#include "analysis/model/profile.hpp"
#include "io/vtune/result.hpp"

namespace headroom {

/// Functions are VTune's own rows, under the attribution modes that the result was saved with. Spinning and
/// overhead are as VTune classed them, and categories follow `rules`.
Profile vtune_profile(const vtune::Result& result, const std::vector<CategoryRule>& rules);

/// The effective time of the samples that falls into each of these sorted spans, which must not overlap.
Reals effective_time_in(const vtune::Result& result, const std::vector<vtune::Span>& spans);

}  // namespace headroom
