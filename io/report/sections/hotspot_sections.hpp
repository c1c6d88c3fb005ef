#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Time by kind of code.
Section categories_section(const Tables& tables);
/// The hottest functions, side by side.
Section functions_section(const Tables& tables);
/// Work and waiting by thread.
Section threads_section(const Tables& tables);

}  // namespace headroom::report
