#pragma once

#include <filesystem>
#include <vector>

#include "analysis/model/job_steps.hpp"

namespace headroom::ear {

/// `path` itself if it is one of EAR's files, or those directly in it if it is a folder. In the order of
/// names.
std::vector<std::filesystem::path> files_at(const std::filesystem::path& path);

/// The steps that the files describe between them, in rising order. Fails if there is none.
std::vector<JobStep> read_job_steps(const std::vector<std::filesystem::path>& files);

}  // namespace headroom::ear
