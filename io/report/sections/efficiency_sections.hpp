#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The POP factors of traces as a tree, and where each run's time goes.
Section efficiency_section(const Tables& tables);
Section mpi_calls_section(const Tables& tables);

}  // namespace headroom::report
