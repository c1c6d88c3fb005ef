#include "jobs/study/submit.hpp"

#include "analysis/base/error.hpp"
#include "io/store/store.hpp"
#include "io/text/terminal.hpp"
#include "jobs/study/project_results.hpp"
#include "jobs/study/run.hpp"
#include "jobs/system/signal_relay.hpp"
#include "jobs/tryout/submit_tryout.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/cli/try_results.hpp"

namespace headroom {
namespace {

int submit_try(const Arguments& arguments, experiment::Experiment described) {
  if (arguments.has("analyze-now")) throw InputError("--try and --analyze-now exclude each other");
  const jobs::Tryout tryout(std::move(described), arguments.required("output"));
  jobs::submit_tryout(tryout, arguments.has("dry-run"), print_message);
  if (!arguments.has("wait")) return exit_status::success;
  const int status = jobs::wait_for_tryout(tryout, print_message);
  print_try_summary(read_store(tryout.layout().store(), table_names<FlagSetRow, FlagLoopRow>()),
                    TableFormat::text);
  print_message(fmt::format("the report is {}", tryout.layout().report().string()));
  return status;
}

int submit_experiment(const Arguments& arguments) {
  if (arguments.has("dry-run") + arguments.has("wait") + arguments.has("analyze-now") > 1) {
    throw InputError("--dry-run, --wait and --analyze-now exclude each other");
  }
  auto described = experiment::read_experiment(arguments.positional[0], arguments.value("base").value_or(""));
  described.launcher = described.slurm.launcher.value_or(described.launcher);
  if (arguments.has("try")) return submit_try(arguments, std::move(described));
  if (arguments.has("analyze-now")) {
    arguments.warn_of_unused({"duration"}, "--analyze-now, which records nothing");
    jobs::list_results(described, arguments.required("output"));
  } else {
    jobs::add_next_result(described, arguments.required("output"), arguments.count("duration"),
                          print_message);
  }
  const jobs::Study study(std::move(described), arguments.required("output"));
  if (arguments.has("dry-run")) {
    jobs::write_scripts(study, print_message);
    if (study.experiment.is_project()) print_result(jobs::describe_study(study, [](std::string_view) {}));
  } else if (const auto ranks = arguments.count("analyze-now")) {
    try {
      jobs::analyze_study(study, *ranks, print_message);
    } catch (const jobs::Interrupted& interruption) {
      jobs::die_of(interruption.signal);
    }
  } else {
    jobs::submit_study(study, print_message);
  }
  if (!arguments.has("wait")) return exit_status::success;
  print_result(jobs::wait_for_study(study, print_message) + "\n");
  return jobs::announce_report(study, print_message) ? exit_status::success : exit_status::bad_input;
}

const CommandRegistration submit_registration({
    .name = "submit",
    .usage = "EXPERIMENT -o DIR [OPTIONS]",
    .summary = "Record and analyse an experiment through Slurm; submitting again does only what is missing",
    .example = "headroom submit configs/strong-scaling.toml -o study --wait",
    .fewest_positional = 1,
    .most_positional = 1,
    .options =
        {{"output,o", "DIR",
          "write the job scripts, the recordings and the report into this folder, which all nodes must see"},
         {"dry-run", nullptr, "write the job scripts without submitting them"},
         {"wait", nullptr, "wait until the jobs have ended"},
         {"try", nullptr, "submit one job that tries compiler flags, as 'headroom try' does"},
         {"analyze-now", "RANKS",
          "analyse the finished runs on this machine with this many ranks, and submit no job"},
         {"duration", "SECONDS",
          "how long to record a VTune project that attaches to a process or records the whole node"},
         {"base", "DIR",
          "resolve the experiment's relative paths from this folder (default: the folder of the experiment "
          "file)"}},
    .run = submit_experiment,
});

}  // namespace
}  // namespace headroom
