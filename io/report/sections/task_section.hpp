#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Idle and oversubscribed CPUs, and time by task type and by subsystem, with the runs side by side.
Section tasks_section(const Tables& tables);

}  // namespace headroom::report
