#include "jobs/study/run.hpp"

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/runs/secrets.hpp"
#include "io/file/pending_file.hpp"
#include "io/text/table_text.hpp"
#include "jobs/record/collection.hpp"
#include "jobs/record/sampling_plan.hpp"
#include "jobs/study/progress.hpp"
#include "jobs/study/slurm.hpp"
#include "jobs/study/study_lock.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

bool shares_cores(const experiment::Configuration& run, const Launcher& launcher) {
  return launcher.is_local() && run.ranks * run.threads > usable_cores();
}

void record_trials(const Study& study, const std::vector<const Trial*>& trials, const Notify& notify) {
  check_launcher_exists(study, study.experiment.launcher);
  const Launcher launcher = Launcher::identify(study.experiment.launcher);
  std::vector<Step> steps;
  steps.reserve(trials.size());
  for (const Trial* trial : trials) {
    check_can_start(study, *trial);
    check_fits_here(study, *trial, launcher);
    steps.push_back(launch_here(study, *trial, launcher));
  }
  if (launcher.is_local())
    check_recording_is_possible(study.experiment.frequency_hz.value_or(default_frequency_hz));
  for (std::size_t index = 0; index < trials.size(); ++index) {
    notify(fmt::format("recording {} ({} of {})", trials[index]->name, index + 1, trials.size()));
    record_trial(study, *trials[index], steps[index], notify);
  }
}

/// The options of `headroom analyze` for the figures in the log of a trial.
Texts figure_options(const Study& study, const Trial& trial) {
  Texts options;
  for (const experiment::Figure& figure : study.experiment.figures) {
    const double value = experiment::figure_in_log(figure, trial.files.log);
    options.push_back(fmt::format("--figure={}={}={}", trial.name, figure.name,
                                  is_absent(value) ? "" : fmt::format("{}", value)));
  }
  return options;
}

/// The arguments of `headroom analyze` that name the trials, their fate and their figures, and the
/// experiment's options.
Texts analysis_arguments(const Study& study) {
  Texts arguments = study.experiment.analysis.options;
  Texts runs;
  for (const Trial& trial : study.trials) {
    if (const std::string failure = failure_of(trial); failure.empty()) {
      runs.push_back(fmt::format("{}={}", trial.name, trial.files.recording.string()));
      append(arguments, figure_options(study, trial));
    } else {
      arguments.push_back(fmt::format("--failed={}={}", trial.name, failure));
    }
  }
  if (runs.empty()) return {};
  for (const experiment::Figure& figure : study.experiment.figures) {
    if (figure.is_higher_better) arguments.push_back("--higher-is-better=" + figure.name);
  }
  arguments.emplace_back("--");
  append(arguments, runs);
  return arguments;
}

void announce_failures(const Study& study, const Notify& notify) {
  for (const Trial& trial : study.trials) {
    if (const std::string failure = failure_of(trial); !failure.empty()) {
      const bool has_log = fs::exists(trial.files.log);
      notify(fmt::format("error: run {} {}{}", trial.name, failure,
                         has_log ? "; see " + trial.files.log.string() : ""));
    }
  }
}

}  // namespace

void check_fits_here(const Study& study, const Trial& trial, const Launcher& launcher) {
  const experiment::Configuration& run = trial.configuration;
  if (shares_cores(run, launcher) && !study.experiment.may_oversubscribe &&
      !launcher.asks_to_oversubscribe()) {
    throw InputError(
        "{}: run '{}' needs {} cores ({} ranks x {} threads), but only {} can be used on {}; hardware "
        "threads do not count. Use a larger machine or 'headroom submit', or accept distorted times with "
        "'oversubscribe = true'",
        study.experiment.file.string(), run.name, run.ranks * run.threads, run.ranks, run.threads,
        usable_cores(), host_name());
  }
}

Step launch_here(const Study& study, const Trial& trial, const Launcher& launcher) {
  const experiment::Configuration& run = trial.configuration;
  return launcher.launch(
      recording_step(study, trial),
      {run.ranks, run.threads, shares_cores(run, launcher) || study.experiment.is_project()});
}

std::string shell_lines(const Step& step) {
  std::string settings;
  for (const auto& [name, value] : step.environment)
    settings += fmt::format("{}={} ", name, shell_word(masked_value(name, value)));
  return fmt::format("{}\n{}\n", printable("cd " + shell_word(step.directory.string())),
                     printable(settings + shell_words(masked_words(step.command)) +
                               (step.input.empty() ? "" : " <" + shell_word(step.input.string()))));
}

void record_trial(const Study& study, const Trial& trial, const Step& step, const Notify& notify,
                  std::optional<std::chrono::seconds> limit) {
  begin_trial(study, trial);
  write_file(trial.files.log, fmt::format("+ {}\n", shell_words(masked_words(step.command))));
  const bool is_open_ended = trial.configuration.command.empty();
  if (is_open_ended) notify("Ctrl-C ends the recording, and starts the analysis");
  const std::optional<int> status = execute(step, trial.files.log, {is_open_ended, limit});
  write_file(trial.files.status, status ? fmt::format("{}\n", *status)
                                        : fmt::format("was stopped after more than {} s\n", limit->count()));
  const std::string failure = failure_of(trial);
  if (!failure.empty())
    notify(fmt::format("warning: {} {}. The end of {}:", trial.name, failure, trial.files.log.string()));
  // Our own messages always; the program's last words only if it failed.
  const Texts lines = split(end_of_log(trial.files.log, SIZE_MAX), '\n');
  constexpr std::size_t last_words = 15;
  for (std::size_t index = 1; index < lines.size(); ++index) {
    if (lines[index].starts_with("headroom: ") || (!failure.empty() && index + last_words >= lines.size())) {
      notify("  | " + printable(holds_secrets(trial) ? masked_line(lines[index]) : lines[index]));
    }
  }
}

Step analysis_step(const Study& study, const fs::path& store, const Texts& arguments, std::int64_t ranks) {
  const experiment::Experiment& experiment = study.experiment;
  Step step{{own_program(), "analyze", "-o", store}, experiment.environment, experiment.base};
  append(step.command, arguments);
  if (ranks == 1) return step;
  const Texts fallback = experiment.launcher.empty() ? Texts{"mpirun"} : experiment.launcher;
  const Texts words = experiment.analysis.launcher.value_or(fallback);
  check_launcher_exists(study, words);
  const Launcher launcher = Launcher::identify(words);
  return launcher.launch(step,
                         {.ranks = ranks, .shares_cores = launcher.is_local() && ranks > usable_cores()});
}

void run_study(const Study& study, const Notify& notify) {
  const StudyLock lock(study);
  check_no_job_is_queued(study);
  const std::vector<const Trial*> missing = missing_trials(study, notify);
  if (missing.empty() && is_analysis_current(study)) {
    throw InputError(
        "{} already holds every run of this experiment, and a recording is never overwritten. To measure "
        "again, give -o a new folder",
        study.folder.string());
  }
  if (const std::size_t kept = study.trials.size() - missing.size(); kept > 0) {
    notify(fmt::format("keeping {} of {} recordings from before", kept, study.trials.size()));
  }
  if (!missing.empty()) record_trials(study, missing, notify);
  analyze_study(study, study.experiment.analysis.ranks.value_or(1), notify);
}

std::string describe_study(const Study& study, const Notify& notify) {
  const Launcher launcher = Launcher::identify(study.experiment.launcher);
  std::string text;
  std::set<std::string> warnings;
  const Notify warn_once = [&](std::string_view text) {
    if (warnings.emplace(text).second) notify(text);
  };
  for (const Trial* trial : missing_trials(study, notify)) {
    warn_if_cannot_start(study, *trial, warn_once);
    try {
      check_fits_here(study, *trial, launcher);
    } catch (const InputError& problem) {
      warn_once(fmt::format("warning: {}", problem.what()));
    }
    text += printable("# " + trial->name) + "\n" + shell_lines(launch_here(study, *trial, launcher));
  }
  Texts analysis{own_program(), "analyze", "-o", study.store()};
  append(analysis, study.experiment.analysis.options);
  for (const Trial& trial : study.trials)
    analysis.push_back(fmt::format("{}={}", trial.name, trial.files.recording.string()));
  return text + "# the analysis\n" + printable(shell_words(analysis)) + "\n";
}

void analyze_study(const Study& study, std::int64_t ranks, const Notify& notify) {
  const Texts arguments = analysis_arguments(study);
  if (arguments.empty()) {
    announce_failures(study, notify);
    throw InputError("no run was recorded, so there is nothing to analyse");
  }
  for (const Trial& trial : study.trials) {
    if (failure_of(trial).empty()) check_binding(trial, notify);
  }
  const Step step = analysis_step(study, study.store(), arguments, ranks);
  notify(fmt::format("analysing on {} rank{}", ranks, ranks == 1 ? "" : "s"));
  fs::remove(study.analysis.settings);
  if (const int status = *execute(step); status != 0) {
    throw InputError(
        "the analysis failed with status {}. The recordings are kept, so the next try only analyses", status);
  }
  write_file(study.analysis.settings, shell_words(arguments) + "\n");
}

bool is_analysis_current(const Study& study) {
  const std::string analysed = text_of(study.analysis.settings);
  return fs::exists(study.store()) && fs::exists(study.report()) && !analysed.empty() &&
         analysed == shell_words(analysis_arguments(study));
}

bool announce_report(const Study& study, const Notify& notify) {
  announce_failures(study, notify);
  notify(fmt::format("the report is {}", study.report().string()));
  return std::ranges::all_of(study.trials, [](const Trial& trial) { return failure_of(trial).empty(); });
}

}  // namespace headroom::jobs
