#pragma once

#include "io/report/document.hpp"

namespace headroom::report {

Section gpu_section(const Tables& tables);

}  // namespace headroom::report
