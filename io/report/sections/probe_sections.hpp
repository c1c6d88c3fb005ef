#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The stacks at which threads waited, and those that created threads and locks.
Section waits_section(const Tables& tables);

/// The tasks, frames and pauses that the program marks through the ITT API.
Section marks_section(const Tables& tables);

}  // namespace headroom::report
