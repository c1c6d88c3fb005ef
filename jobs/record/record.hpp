#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "jobs/system/process.hpp"

namespace headroom::jobs {

/// `any` is the probe's CPU timers, and perf events for the programs that take no probe.
enum class SamplerChoice { any, perf, timers };

struct RecordRequest {
  std::filesystem::path folder;
  Texts command;
  std::int64_t frequency_hz = 0;
  std::map<std::string, std::string> labels;  ///< the user's rows of the experiment summary
  bool calibrates = true;
  bool counts = true;  ///< cycles and instructions
  bool uses_probe = true;
  bool keeps_all_mpi_events = false;
  SamplerChoice sampler = SamplerChoice::any;
  std::int64_t data_limit_mb = 0;  ///< of the samples' file; 0 for none
  std::string rank_variable;       ///< of a launcher that we do not know
  bool command_is_running = false;
};

/// Runs the command as one rank of a launch, and adds this rank's files to the folder. An InputError means
/// that the program has not started; trouble after its start is only a warning.
Ending record(const RecordRequest& request, const Notify& notify);

/// In place of a command, records a running process or all_processes, until wait_for_end() returns.
void record_running(RecordRequest request, pid_t process, std::optional<std::int64_t> duration_s,
                    const Notify& notify);

}  // namespace headroom::jobs
