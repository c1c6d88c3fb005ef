#pragma once

#include "analysis/model/profile.hpp"
#include "io/maqao/one_view.hpp"

namespace headroom {

/// In seconds; without the summary and MAQAO's own figures.
Profile maqao_profile(const maqao::OneViewRun& run);

}  // namespace headroom
