#include <algorithm>

#include "analysis/tryout/flag_sets.hpp"
#include "io/store/store.hpp"
#include "io/text/terminal.hpp"
#include "jobs/study/execute.hpp"
#include "jobs/tryout/turns.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/cli/try_results.hpp"

namespace headroom {
namespace {

int measure_flag_sets(const jobs::Tryout& tryout, TableFormat format) {
  jobs::TryoutRunner runner(tryout, print_message);
  runner.survey();
  const Tables survey = read_store(tryout.survey_store());
  std::vector<FlagSetRow> sets =
      tryout::choose_flag_sets(survey, tryout.build().flags, tryout.build().candidates);
  const std::vector<FlagRunRow> runs = runner.measure(sets);
  print_try_summary(write_try_results(tryout, survey, sets, runs), format);
  print_message(fmt::format("the results are in {}, and the report is {}", tryout.layout().store().string(),
                            tryout.layout().report().string()));

  const auto failures = std::ranges::count_if(sets, [](const FlagSetRow& set) {
    return set.outcome == set_outcome::build_failed || set.outcome == set_outcome::run_failed;
  });
  const bool is_base_sound = sets.front().check != "failed";
  tryout.mark_finished(is_base_sound && failures == 0);
  const bool have_all_failed = failures > 0 && failures == std::ssize(sets) - 1;
  return is_base_sound && !have_all_failed ? exit_status::success : exit_status::bad_input;
}

int try_flags(const Arguments& arguments) {
  const TableFormat format = arguments.table_format();
  const bool is_dry = arguments.has("dry-run");
  const jobs::Tryout tryout(
      experiment::read_experiment(arguments.positional[0], arguments.value("base").value_or("")),
      is_dry ? arguments.value("output").value_or("DIR") : arguments.required("output"));
  if (is_dry) {
    print_result(jobs::describe_tryout(tryout));
    return exit_status::success;
  }
  try {
    return measure_flag_sets(tryout, format);
  } catch (const jobs::Interrupted& interruption) {
    interruption.end_process();
  }
}

const CommandRegistration try_registration({
    .name = "try",
    .usage = "EXPERIMENT -o DIR",
    .summary = "Build the program with the suggested compiler flags, in copies of its source, and measure "
               "what they gain",
    .example = "headroom try experiment.toml -o tried",
    .fewest_positional = 1,
    .most_positional = 1,
    .options = {{"output,o", "DIR",
                 "write the builds, the recordings and the report into this folder; those that are already "
                 "there are kept"},
                {"dry-run", nullptr,
                 "print the commands of the first build, run and check without running them"},
                {"base", "DIR",
                 "resolve the experiment's relative paths from this folder (default: the folder of the "
                 "experiment file)"},
                format_option},
    .run = try_flags,
});

}  // namespace
}  // namespace headroom
