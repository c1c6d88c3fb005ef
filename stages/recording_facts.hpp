#pragma once

#include <optional>

#include "analysis/model/sampled_run.hpp"
#include "io/perf/header.hpp"
#include "io/recording/layout.hpp"

namespace headroom {

/// What perf's header says about a recording, and what `record`'s side file adds or says better.
RecordingFacts recording_facts(const perf::Features& features,
                               const std::optional<recording::SideFile>& side_file, const Samples& samples);

}  // namespace headroom
