#include "jobs/study/submit.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "analysis/model/error.hpp"
#include "analysis/model/text.hpp"
#include "io/file/pending_file.hpp"
#include "io/text/table_text.hpp"
#include "jobs/study/batch_job.hpp"
#include "jobs/study/progress.hpp"
#include "jobs/study/run.hpp"
#include "jobs/study/slurm.hpp"
#include "jobs/study/study_lock.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

struct PlannedJob {
  const Trial* trial;
  BatchJob job;
};

/// Finds every fault that it can before anything is submitted.
std::vector<PlannedJob> plan_jobs(const Study& study, const std::vector<const Trial*>& trials,
                                  const Notify& notify, bool may_be_elsewhere = false) {
  if (study.folder.string() != printable(study.folder.string())) {
    throw InputError("sbatch cannot write to a folder with control characters in its name");
  }
  const Launcher launcher = batch_launcher(study.experiment);
  if (launcher.dialect() == Launcher::Dialect::other) {
    notify(
        fmt::format("warning: {} is not Open MPI, MPICH or srun as far as can be seen here, so it is not "
                    "told to bind cores",
                    launcher.words()[0]));
  }
  std::vector<PlannedJob> planned;
  for (const Trial* trial : trials) {
    const bool may_come_with_module =
        !study.experiment.slurm.modules.empty() && !contains(trial->configuration.command[0], "/");
    if (may_be_elsewhere) warn_if_cannot_start(study, *trial, notify);
    if (!may_be_elsewhere && !may_come_with_module) check_can_start(study, *trial);
    planned.push_back({trial, recording_job(study, *trial, launcher)});
  }
  return planned;
}

/// The copy is named after its content, so that a job in the queue keeps the one that it was made for.
BatchJob write_analysis_script(const Study& study) {
  const std::string& text = study.experiment.text;
  const fs::path copy = study.analysis.script.parent_path() /
                        fmt::format("experiment-{:016x}.toml", std::hash<std::string>{}(text));
  write_file(copy, text);
  BatchJob job = analysis_job(study, copy);
  write_file(study.analysis.script, job.script);
  return job;
}

/// Returns the job's id; none if Slurm refuses it, which need not keep the other runs from being measured.
std::optional<std::string> submit_trial(const Study& study, const PlannedJob& planned, const Notify& notify) {
  const Trial& trial = *planned.trial;
  begin_trial(study, trial);
  write_file(trial.files.script, planned.job.script);
  try {
    std::string id = submit_job(trial.files, planned.job.options);
    notify(fmt::format("submitted {} as job {}", trial.name, id));
    return id;
  } catch (const InputError& refusal) {
    write_file(trial.files.status, fmt::format("{}\n", refusal.what()));
    notify(fmt::format("warning: {} {}", trial.name, refusal.what()));
    return std::nullopt;
  }
}

void submit_analysis(const Study& study, const Texts& awaited_ids, const Notify& notify) {
  Texts options = write_analysis_script(study).options;
  if (!awaited_ids.empty()) options.push_back("--dependency=afterany:" + joined(awaited_ids, ":"));
  fs::create_directories(study.analysis.log.parent_path());
  try {
    const std::string id = submit_job(study.analysis, options);
    notify(fmt::format("submitted the analysis as job {}; it will write {}", id, study.report().string()));
  } catch (const InputError& refusal) {
    throw InputError("the analysis {}. The runs go on; correct [analysis] and submit again", refusal.what());
  }
}

/// A busy controller fails to answer now and then.
std::map<std::string, QueuedJob> queued_jobs_patiently(const Study& study) {
  constexpr int tries = 6;
  for (int attempt = 1;; ++attempt) {
    try {
      return queued_jobs(study);
    } catch (const InputError&) {
      if (attempt == tries) throw;
      std::this_thread::sleep_for(std::chrono::seconds(1 << attempt));
    }
  }
}

}  // namespace

void write_scripts(const Study& study, const Notify& notify) {
  const StudyLock lock(study);
  for (const auto& [trial, job] :
       plan_jobs(study, missing_trials(study, notify), notify, study.experiment.is_project())) {
    write_file(trial->files.script, job.script);
    notify(fmt::format("wrote {}", trial->files.script.string()));
  }
  write_analysis_script(study);
  notify(fmt::format("wrote {}; nothing was submitted", study.analysis.script.string()));
}

void submit_study(const Study& study, const Notify& notify) {
  if (find_program("sbatch").empty()) {
    throw InputError(
        "sbatch is not on the PATH. Without Slurm, use 'headroom run'; --dry-run only writes the scripts");
  }
  if (study.experiment.slurm.modules.empty()) check_launcher_exists(study, study.experiment.launcher);
  const StudyLock lock(study);
  // The queue first: a job that ends after this is then either awaited or seen as done.
  const auto queued = queued_jobs(study);
  std::vector<const Trial*> missing = missing_trials(study, notify);
  std::erase_if(missing, [&](const Trial* trial) { return queued.contains(trial->files.stem); });
  const std::vector<PlannedJob> planned = plan_jobs(study, missing, notify);

  Texts awaited_ids;
  for (const auto& [stem, job] : queued) {
    notify(fmt::format("{} is still in the queue as job {}", stem, job.id));
    awaited_ids.push_back(job.id);
  }
  if (planned.empty() && queued.contains(study.analysis.stem)) return;
  if (planned.empty() && queued.empty() && is_analysis_current(study)) return notify("nothing is missing");
  for (const PlannedJob& job : planned) {
    if (const auto id = submit_trial(study, job, notify)) awaited_ids.push_back(*id);
  }
  if (awaited_ids.empty() && planned.size() == study.trials.size()) throw InputError("Slurm accepted no run");
  submit_analysis(study, awaited_ids, notify);
}

std::string wait_for_study(const Study& study, const Notify& notify) {
  using std::chrono::milliseconds;
  std::map<std::string, std::string> shown_states;
  for (milliseconds waited{};;) {
    const auto queued = queued_jobs_patiently(study);
    if (queued.empty()) break;
    for (const auto& [stem, job] : queued) {
      if (std::exchange(shown_states[stem], job.state) != job.state)
        notify(fmt::format("{} (job {}): {}", stem, job.id, job.state));
    }
    // Short jobs end promptly, and long ones spare the controller.
    const milliseconds pause = std::clamp(waited / 20, milliseconds(500), milliseconds(60'000));
    std::this_thread::sleep_for(pause);
    waited += pause;
  }
  const std::string printed = end_of_log(study.analysis.log, SIZE_MAX);
  if (!is_analysis_current(study)) {
    throw InputError("the analysis job wrote no report. Its log is {}:\n{}", study.analysis.log.string(),
                     printed);
  }
  return printed;
}

}  // namespace headroom::jobs
