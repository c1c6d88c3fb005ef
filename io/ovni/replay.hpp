#pragma once

#include "io/ovni/trace_plan.hpp"

namespace headroom::ovni {

/// Plays the streams of one loom in the order of time, and adds the selected events to the plans' traces.
/// An event that does not fit what came before is counted in the diagnostics, and obeyed as far as it can be.
Diagnostics replay_loom(const Folder& folder, std::size_t loom, const Rules& rules, const LoomSurvey& survey,
                        std::span<const TracePlan> plans);

}  // namespace headroom::ovni
