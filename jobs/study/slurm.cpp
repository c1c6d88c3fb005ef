#include "jobs/study/slurm.hpp"

#include <unistd.h>

#include "analysis/model/error.hpp"
#include "analysis/model/text.hpp"
#include "io/file/pending_file.hpp"
#include "io/text/table_text.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

std::string complaint_in(const Answer& answer) { return printable(replaced(answer.errors, "\n", "; ")); }

/// Also of runs that the experiment no longer has.
std::map<std::string, std::string> stems_by_job_id(const Study& study) {
  std::map<std::string, std::string> stems;
  std::error_code no_folder_yet;
  for (const auto& entry :
       std::filesystem::directory_iterator(study.analysis.job_id.parent_path(), no_folder_yet)) {
    const TaskFiles task(study.folder, entry.path().stem());
    if (entry.path() == task.job_id) stems[text_of(task.job_id)] = task.stem;
  }
  return stems;
}

}  // namespace

std::map<std::string, QueuedJob> queued_jobs(const Study& study) {
  const auto stems = stems_by_job_id(study);
  if (stems.empty() || find_program("squeue").empty()) return {};
  // Asking by id fails once Slurm has forgotten a job. The variables would hide some jobs.
  const Answer answer =
      ask({"env", "-u", "SQUEUE_ACCOUNT", "-u", "SQUEUE_LICENSES", "-u", "SQUEUE_NAMES", "-u",
           "SQUEUE_PARTITION", "-u", "SQUEUE_QOS", "-u", "SQUEUE_STATES", "squeue", "--all", "--noheader",
           fmt::format("--user={}", ::getuid()), "--format=%i|%T|%r"});
  if (answer.status != 0) {
    throw InputError("cannot tell whether the jobs of {} have ended: {}", study.folder.string(),
                     complaint_in(answer));
  }
  std::map<std::string, QueuedJob> jobs;
  for (const std::string& line : split(answer.output, '\n')) {
    const Texts fields = split(line, '|');
    if (fields.size() < 3 || !stems.contains(fields[0])) continue;
    const bool has_reason = fields[1] == "PENDING" && fields[2] != "None";
    jobs[stems.at(fields[0])] = {fields[0],
                                 has_reason ? fmt::format("{} ({})", fields[1], fields[2]) : fields[1]};
  }
  return jobs;
}

std::string submit_job(const TaskFiles& task, const Texts& options) {
  Texts command{"sbatch", "--parsable"};
  append(command, options);
  command.push_back(task.script);
  const Answer answer = ask(command);
  // The last line is "id" or "id;cluster"; sites print their own lines above it.
  const auto id = leading_number(split(answer.output, '\n').back());
  if (answer.status != 0 || !id) throw InputError("{}{}", refusal_prefix, complaint_in(answer));
  write_file(task.job_id, fmt::format("{}\n", *id));
  return std::to_string(*id);
}

}  // namespace headroom::jobs
