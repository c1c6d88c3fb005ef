#pragma once

#include "io/experiment/experiment.hpp"

namespace headroom::experiment {

/// Fills an experiment whose `text` is a VTune project, and whose `file` and `base` are set. Nothing in the
/// project but its program is ever run, and its connection is never opened.
void read_vtune_project(Experiment& experiment);

}  // namespace headroom::experiment
