#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

Section gpu_section(const Tables& tables);

}  // namespace headroom::report
