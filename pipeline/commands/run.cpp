#include "jobs/study/run.hpp"

#include "jobs/system/signal_relay.hpp"
#include "pipeline/command.hpp"
#include "pipeline/terminal.hpp"

namespace headroom {
namespace {

int run_experiment(const Arguments& arguments) {
  const jobs::Study study(
      experiment::read_experiment(arguments.positional[0], arguments.value("base").value_or("")),
      arguments.required("output"));
  try {
    jobs::run_study(study, print_message);
  } catch (const jobs::Interrupted& interruption) {
    print_message("interrupted; the same command goes on from here");
    jobs::die_of(interruption.signal);
  }
  return jobs::announce_report(study, print_message) ? exit_status::success : exit_status::bad_input;
}

const CommandRegistration run_registration({
    .name = "run",
    .usage = "EXPERIMENT -o DIR",
    .summary = "Record every run of an experiment file, and analyse them into DIR/results.h5",
    .example = "headroom run configs/demo.toml -o demo",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"output,o", "DIR",
                 "the folder of the recordings and the report; runs that it holds are kept"},
                {"base", "DIR", "where the experiment's relative paths start (default: its folder)"}},
    .run = run_experiment,
});

}  // namespace
}  // namespace headroom
