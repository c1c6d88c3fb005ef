#pragma once

#include "analysis/model/profile.hpp"
#include "io/maqao/one_view.hpp"

namespace headroom::maqao {

/// In seconds; without the summary and MAQAO's own figures.
Profile maqao_profile(const OneViewRun& run);

}  // namespace headroom::maqao
