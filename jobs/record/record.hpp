#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "jobs/system/process.hpp"

namespace headroom::jobs {

/// `any` is perf where it may record with call stacks, and else the probe's CPU timers.
enum class SamplerChoice { any, perf, timers };

struct RecordRequest {
  std::filesystem::path folder;
  Texts command;
  std::int64_t frequency_hz = 0;
  std::map<std::string, std::string> labels;  ///< the user's rows of the experiment summary
  bool calibrates = true;
  bool uses_probe = true;
  SamplerChoice sampler = SamplerChoice::any;
};

/// Runs the command as one rank of a launch, and adds this rank's files to the folder. An InputError means
/// that the program has not started; trouble after its start is only a warning.
Ending record(const RecordRequest& request, const Notify& notify);

}  // namespace headroom::jobs
