#include "jobs/record/launch.hpp"

#include <unistd.h>

#include <algorithm>

#include "analysis/model/error.hpp"
#include "analysis/model/text.hpp"
#include "io/file/pending_file.hpp"
#include "io/recording/layout.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/process.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

struct LauncherVariables {
  const char* rank;
  const char* ranks;
  const char* ranks_on_node;
  std::vector<const char*> identity;
};

/// The first that is set counts. Slurm comes last: under mpirun, its variables describe mpirun's daemons.
const std::vector<LauncherVariables>& launcher_variables() {
  static const std::vector<LauncherVariables> variables{
      {"OMPI_COMM_WORLD_RANK",
       "OMPI_COMM_WORLD_SIZE",
       "OMPI_COMM_WORLD_LOCAL_SIZE",
       {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
      {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", {"PMI_JOBID", "SLURM_JOB_ID"}},
      {"SLURM_PROCID",
       "SLURM_STEP_NUM_TASKS",
       "SLURM_STEP_TASKS_PER_NODE",
       {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}}};
  return variables;
}

/// Reads a number, or the largest of Slurm's list such as "4(x2),3".
int most_ranks_on_a_node(const std::string& list) {
  std::int64_t most = 0;
  for (const std::string& part : split(list, ',')) most = std::max(most, leading_number(part).value_or(0));
  return static_cast<int>(most);
}

/// MPICH's launcher sets no job id, but its proxy on every node is told the same address to report to.
std::string hydra_control_address() {
  for (std::int64_t pid = ::getppid(); pid > 1;) {
    const Texts words = split(text_of(fmt::format("/proc/{}/cmdline", pid)), '\0');
    const auto option = std::ranges::find(words, "--control-port");
    if (words.end() - option > 1) return option[1];
    // The line ends in "(name) state parent ...".
    const Texts fields = split(split(text_of(fmt::format("/proc/{}/stat", pid)), ')').back(), ' ');
    pid = fields.size() > 2 ? leading_number(fields[2]).value_or(0) : 0;
  }
  return {};
}

/// A digest, because one of Open MPI's variables is a key to the job's network traffic.
std::string identity_from(const LauncherVariables& variables) {
  Texts parts{environment_value(variables.ranks)};
  for (const char* name : variables.identity) parts.push_back(environment_value(name));
  if (std::string_view(variables.rank) == "PMI_RANK") parts.push_back(hydra_control_address());
  return fmt::format("{:016x}", std::hash<std::string>{}(joined(parts, "\n")));
}

}  // namespace

int environment_number(const char* name, int if_unset) {
  return static_cast<int>(leading_number(environment_value(name)).value_or(if_unset));
}

bool is_in_srun_shell() {
  return !environment_value("SLURM_PTY_PORT").empty() && environment_number("SLURM_TASK_PID") != ::getpid() &&
         environment_number("SLURM_PROCID") == 0;
}

Launch current_launch() {
  for (const LauncherVariables& variables : launcher_variables()) {
    const int rank = environment_number(variables.rank, -1);
    const int ranks = environment_number(variables.ranks, -1);
    if (rank < 0 || rank >= ranks) continue;
    if (std::string_view(variables.rank) == "SLURM_PROCID" && is_in_srun_shell()) continue;
    int on_node = most_ranks_on_a_node(environment_value(variables.ranks_on_node));
    if (on_node == 0) on_node = std::min(ranks, static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)));
    return {rank, ranks, on_node, identity_from(variables)};
  }
  return {.identity = fmt::format("{}:{}", host_name(), ::getpid())};
}

void refuse_used_folder(const fs::path& folder, const Launch& launch) {
  const auto has_files_of = [&](int rank) {
    std::error_code ignored;  // writing into the folder reports the cause
    return fs::exists(recording::side_file_path(folder, rank), ignored) ||
           fs::exists(recording::data_path(folder, rank), ignored);
  };
  // In this order, because our own rank 0 claims the folder before it writes its files.
  const bool has_recording = has_files_of(0);
  const std::string owner = text_of(recording::claim_path(folder));
  if (has_files_of(launch.rank) || (owner.empty() ? has_recording : owner != launch.identity)) {
    throw_folder_in_use(folder);
  }
}

void claim_folder(const fs::path& folder, const Launch& launch) {
  PendingFile claim(recording::claim_path(folder));
  claim.append(launch.identity + "\n");
  if (!claim.commit_if_new() && text_of(recording::claim_path(folder)) != launch.identity) {
    throw_folder_in_use(folder);
  }
}

void leave_folder(const fs::path& folder, const Launch& launch) {
  std::error_code ignored;  // the failure that brought us here matters more
  fs::remove(recording::data_path(folder, launch.rank), ignored);
  fs::remove(recording::side_file_path(folder, launch.rank), ignored);
  const auto is_of_a_rank = [](const fs::path& path) { return path.filename().string().starts_with("rank"); };
  if (std::ranges::none_of(fs::directory_iterator(folder, ignored), is_of_a_rank))
    fs::remove(recording::claim_path(folder), ignored);
}

void throw_folder_in_use(const fs::path& folder) {
  throw InputError(
      "{} already holds the recording of another launch, and a recording is never overwritten. Give -o a new "
      "folder",
      folder.string());
}

}  // namespace headroom::jobs
