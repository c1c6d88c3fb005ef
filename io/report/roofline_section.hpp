#pragma once

#include "io/report/document.hpp"

namespace headroom::report {

Section roofline_section(const Tables& tables);

}  // namespace headroom::report
