#pragma once

#include <vector>

#include "analysis/regression/watches.hpp"
#include "pipeline/cli/command.hpp"

// The options that tell the gate what to judge, in `check`, `history` and `analyze`.

namespace headroom {

WatchRequest watch_request(const Arguments& arguments);

/// Of each `--value NAME=NUMBER`. Several with one name are repetitions.
std::vector<Reading> given_figures(const Arguments& arguments);

/// Adds each `--figure RUN=NAME=NUMBER` to the table `figures`, and a warning for one without a number.
void add_figures(const Arguments& arguments, Tables& tables);

int exit_status_of(Verdict worst);

}  // namespace headroom
