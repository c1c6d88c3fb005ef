#include "jobs/record/record.hpp"

#include "analysis/model/error.hpp"
#include "jobs/record/sampling_plan.hpp"
#include "jobs/system/signal_relay.hpp"
#include "pipeline/command.hpp"
#include "pipeline/terminal.hpp"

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
      .uses_probe = !arguments.has("no-probe"),
      .sampler = sampler_choice(arguments)};
  const jobs::Ending ending = jobs::record(request, print_message);
  if (ending.signal != 0) jobs::die_of(ending.signal);
  return ending.status;
}

const CommandRegistration record_registration({
    .name = "record",
    .usage = "-o DIR [OPTIONS] -- PROGRAM [ARGUMENT...]",
    .summary = "Profile a program; after mpirun or srun, each rank adds its files to DIR",
    .example = "mpirun -n 4 headroom record -o runs/4x1 -- ./solver input.dat",
    .fewest_positional = 1,
    .most_positional = any_number,
    .options = {{"output,o", "DIR", "the folder of the recording; a new one for each launch"},
                {"frequency", "HZ", "samples per second and thread (default 499)"},
                {"sampler", "NAME", "perf, timers, or auto: perf where it may record (default)"},
                {"no-probe", nullptr, "preload nothing: no exact OpenMP regions, wait stacks or ITT tasks"},
                {"no-calibration", nullptr, "do not measure the node's caches and memory after the program"},
                {"experiment-name", "TEXT", "shown in the report's experiment summary"},
                {"comments", "TEXT", "shown in the report's experiment summary"},
                {"configuration", "NAME", "recordings with one NAME are repetitions of each other"}},
    .run = record,
});

}  // namespace
}  // namespace headroom
