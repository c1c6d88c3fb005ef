#pragma once

#include <filesystem>
#include <span>

#include "analysis/model/job_steps.hpp"
#include "analysis/model/trace.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// Each main step in one of EAR's files, or in a folder of them, is a run; its `member` is its place among
/// all their steps. A trace from EAR's converter is one run, without a member.
std::vector<RunInput> find_ear_runs(const std::filesystem::path& path);

/// The step that `input` names, among those of its path.
const JobStep& step_of(const RunInput& input, std::span<const JobStep> steps);

/// All of a run's tables but its views. The first run of a job also lists the job's steps that are no run.
Tables ear_run_tables(const std::string& run, const RunInput& input, std::span<const JobStep> steps);
/// The same for a converted trace.
Tables converted_run_tables(const std::string& run, const RunInput& input, const Trace& trace);

/// Drops the GPUs that are 0 in all timelines, since EAR lists eight for every node. In the timelines of one
/// step, "(7.1.11) GPU 0 @ node" becomes "GPU 0 @ node", and "(7.1.11) @ node" just "node".
void tidy_timeline_rows(Tables& views);

/// Adds the energy in EAR's files in the folder of a run of another format. Trouble with them is a
/// diagnostic.
void join_ear_files(const RunInput& input, const std::string& run, Tables& tables);

}  // namespace headroom
