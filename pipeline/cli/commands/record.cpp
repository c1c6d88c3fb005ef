#include "jobs/record/record.hpp"

#include "analysis/base/error.hpp"
#include "io/text/terminal.hpp"
#include "jobs/record/attach.hpp"
#include "jobs/record/sampling_plan.hpp"
#include "jobs/system/signal_relay.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

jobs::SamplerChoice sampler_choice(const Arguments& arguments) {
  const std::string name = arguments.value("sampler").value_or("auto");
  if (name == "auto") return jobs::SamplerChoice::any;
  if (name == "perf") return jobs::SamplerChoice::perf;
  if (name == "timers") return jobs::SamplerChoice::timers;
  throw InputError("--sampler is '{}'; it must be auto, perf or timers", name);
}

int record(const Arguments& arguments) {
  const jobs::RecordRequest request{
      .folder = arguments.required("output"),
      .command = arguments.positional,
      .frequency_hz = arguments.count("frequency").value_or(jobs::default_frequency_hz),
      .labels = {{"experiment_name", arguments.value("experiment-name").value_or("")},
                 {"comments", arguments.value("comments").value_or("")},
                 {"configuration", arguments.value("configuration").value_or("")}},
      .calibrates = !arguments.has("no-calibration"),
      .counts = !arguments.has("no-counters"),
      .uses_probe = !arguments.has("no-probe"),
      .keeps_all_mpi_events = arguments.has("all-mpi-events"),
      .sampler = sampler_choice(arguments),
      .data_limit_mb = arguments.count("data-limit").value_or(0),
      .rank_variable = arguments.value("rank-variable").value_or("")};
  if (arguments.has("attach") + arguments.has("system-wide") + !request.command.empty() != 1)
    throw InputError("record needs a PROGRAM after '--', or else one of --attach and --system-wide");
  if (request.command.empty() && request.sampler == jobs::SamplerChoice::timers)
    arguments.warn_of_unused({"sampler"}, "processes that run already, which only perf events can sample");
  if (request.command.empty() || !request.uses_probe)
    arguments.warn_of_unused({"all-mpi-events"}, "a recording without the probe");
  const std::optional<std::int64_t> duration_s = arguments.count("duration");
  if (const auto process = arguments.value("attach")) {
    jobs::record_running(request, jobs::find_process(*process), duration_s, print_message);
  } else if (arguments.has("system-wide")) {
    jobs::record_running(request, jobs::all_processes, duration_s.value_or(jobs::default_system_wide_s),
                         print_message);
  } else if (duration_s) {
    throw InputError("--duration goes with --attach or --system-wide; a PROGRAM is recorded to its end");
  }
  if (request.command.empty()) return exit_status::success;
  const jobs::Ending ending = jobs::record(request, print_message);
  if (ending.signal != 0) jobs::die_of(ending.signal);
  return ending.status;
}

const CommandRegistration record_registration({
    .name = "record",
    .usage = "-o DIR [OPTIONS] -- PROGRAM [ARGUMENT...]",
    .summary = "Profile a program; after mpirun or srun, each rank adds its files to DIR",
    .example = "mpirun -n 4 headroom record -o runs/4x1 -- ./solver input.dat",

    .most_positional = any_number,
    .options =
        {{"output,o", "DIR", "write the recording into this folder; use a new one for each launch"},
         {"frequency", "HZ",
          "take this many samples a second in each thread (default: 249); the rate falls in long runs"},
         {"sampler", "NAME",
          "sample with 'timers' or with 'perf' events; the default, 'auto', uses timers wherever the probe "
          "can be loaded"},
         {"no-probe", nullptr,
          "do not load the probe library into the program; MPI calls, waits, files and ITT tasks are then "
          "not recorded, and OpenMP regions are estimated"},
         {"all-mpi-events", nullptr,
          "keep every MPI call for the analysis of waits, however large the recording gets"},
         {"attach", "PID|NAME", "record a process that is already running, instead of starting a PROGRAM"},
         {"system-wide", nullptr,
          "record all processes on this node, without call stacks, instead of starting a PROGRAM"},
         {"duration", "SECONDS",
          "how long to record with --attach (default: until the process ends) or --system-wide (default: "
          "10)"},
         {"data-limit", "MB", "stop sampling when a rank's file is this large"},
         {"no-calibration", nullptr,
          "do not measure the node's caches and memory after the program has ended"},
         {"no-counters", nullptr,
          "do not use the hardware counters, so that the program or another tool can"},
         {"rank-variable", "NAME",
          "read the rank from this environment variable, for a launcher that headroom does not know"},
         {"experiment-name", "TEXT", "a name to show in the report's experiment summary"},
         {"comments", "TEXT", "a comment to show in the report's experiment summary"},
         {"configuration", "NAME",
          "name the setup of this run; recordings with the same NAME count as repetitions"}},
    .run = record,
});

}  // namespace
}  // namespace headroom
