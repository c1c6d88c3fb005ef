#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// From the tables `level_changes` and `verdicts`. Series that changed come first; the size is bounded.
Document trend_document(const Tables& tables);

}  // namespace headroom::report
