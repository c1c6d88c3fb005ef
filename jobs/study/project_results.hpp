#pragma once

#include <optional>

#include "jobs/study/study.hpp"

// As in VTune, each launch of a project is a new result: r000hs, r001hs, ... One number counts those of all
// analysis types. Both functions leave other experiments as they are.

namespace headroom::jobs {

/// Makes the results that `folder` holds the project's configurations.
void list_results(experiment::Experiment& project, const std::filesystem::path& folder);

/// The same, followed by the one to record: the last, if that is not whole, and else a new one. Tells the
/// user the project's notes.
void add_next_result(experiment::Experiment& project, const std::filesystem::path& folder,
                     std::optional<std::int64_t> duration_s, const Notify& notify);

}  // namespace headroom::jobs
