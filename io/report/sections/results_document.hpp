#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The report of a store. It computes no metric, and its size is bounded whatever the store's.
Document results_document(const Tables& tables);

}  // namespace headroom::report
