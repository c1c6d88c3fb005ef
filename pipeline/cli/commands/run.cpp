#include "jobs/study/run.hpp"

#include "io/text/terminal.hpp"
#include "jobs/study/project_results.hpp"
#include "pipeline/cli/command.hpp"

namespace headroom {
namespace {

int run_experiment(const Arguments& arguments) {
  auto described = experiment::read_experiment(arguments.positional[0], arguments.value("base").value_or(""));
  const bool is_dry = arguments.has("dry-run");
  const std::string folder =
      is_dry ? arguments.value("output").value_or("DIR") : arguments.required("output");
  jobs::add_next_result(described, folder, arguments.count("duration"), print_message);
  const jobs::Study study(std::move(described), folder);
  if (is_dry) {
    print_result(jobs::describe_study(study, print_message));
    return exit_status::success;
  }
  try {
    jobs::run_study(study, print_message);
  } catch (const jobs::Interrupted& interruption) {
    interruption.end_process();
  }
  return jobs::announce_report(study, print_message) ? exit_status::success : exit_status::bad_input;
}

const CommandRegistration run_registration({
    .name = "run",
    .usage = "EXPERIMENT -o DIR",
    .summary = "Record an experiment file's runs or a VTune project, and analyse them into DIR/results.h5",
    .example = "headroom run configs/demo.toml -o demo",
    .fewest_positional = 1,
    .most_positional = 1,
    .options =
        {{"output,o", "DIR",
          "write the recordings and the report into this folder; runs that are already there are kept"},
         {"dry-run", nullptr, "print the commands without running them"},
         {"duration", "SECONDS",
          "how long to record a VTune project that attaches to a process or records the whole node"},
         {"base", "DIR",
          "resolve the experiment's relative paths from this folder (default: the folder of the experiment "
          "file)"}},
    .run = run_experiment,
});

}  // namespace
}  // namespace headroom
