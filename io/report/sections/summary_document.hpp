#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// A store in a page or two, as for a merge request. It is about the first of the `wanted` runs, or else the
/// advised one.
Document summary_document(const Tables& tables, const Texts& wanted);

}  // namespace headroom::report
