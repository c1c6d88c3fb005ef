#include "jobs/record/launch.hpp"

#include <unistd.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/pending_file.hpp"
#include "io/recording/layout.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/process.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

/// The variables of the environment that a launcher sets; "" for what it does not tell.
struct LauncherVariables {
  const char* rank;
  const char* ranks;
  const char* ranks_on_node;
  std::vector<const char*> identity;
};

constexpr std::string_view slurm_rank = "SLURM_PROCID";

/// The first that is set counts. Slurm follows those that tell the size: under mpirun, its variables describe
/// mpirun's daemons. It precedes the others, since its plugins set some of their variables.
const std::vector<LauncherVariables>& launcher_variables() {
  static const std::vector<LauncherVariables> variables{
      {"OMPI_COMM_WORLD_RANK",
       "OMPI_COMM_WORLD_SIZE",
       "OMPI_COMM_WORLD_LOCAL_SIZE",
       {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
      {"PMI_RANK",
       "PMI_SIZE",
       "MPI_LOCALNRANKS",
       {"PMI_JOBID", "SLURM_JOB_ID", "I_MPI_HYDRA_UUID", "PALS_APID", "FLUX_JOB_ID"}},
      {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", {"MPIRUN_ID"}},
      {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_LOCAL_SIZE", {"PMIX_NAMESPACE"}},
      {"SLURM_PROCID",
       "SLURM_STEP_NUM_TASKS",
       "SLURM_STEP_TASKS_PER_NODE",
       {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}},
      {"PALS_RANKID", "", "PALS_LOCAL_SIZE", {"PALS_APID", "PMIX_NAMESPACE"}},
      {"ALPS_APP_PE", "", "", {"ALPS_APP_ID"}},
      {"PMIX_RANK", "", "", {"PMIX_NAMESPACE"}}};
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

int environment_number(const char* name, int if_unset = 0) {
  return static_cast<int>(leading_number(environment_value(name)).value_or(if_unset));
}

/// What is typed into the shell of `srun --pty` inherits the variables of task 0, also those of Slurm's MPI
/// plugin, but is no task. A launcher that is started there sets another size, or a variable that Slurm does
/// not.
bool is_left_by_srun_shell(const LauncherVariables& variables) {
  if (environment_value("SLURM_PTY_PORT").empty() || environment_number("SLURM_TASK_PID") == ::getpid() ||
      environment_number("SLURM_PROCID") != 0 || environment_number(variables.rank) != 0)
    return false;
  if (variables.rank == slurm_rank) return true;
  if (std::string_view(variables.rank) == "PMIX_RANK")
    return environment_value("PMIX_NAMESPACE").starts_with("slurm");
  const int ranks = environment_number(variables.ranks);
  return environment_value(variables.ranks_on_node).empty() && environment_value("PALS_LOCAL_SIZE").empty() &&
         (ranks == 0 || ranks == environment_number("SLURM_STEP_NUM_TASKS", ranks));
}

bool has_finished_rank(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(recording::probe_file_path(folder, 0), ignored);
}

/// Where the launcher's own variable does not tell, as under srun's pmi2 and cray_shasta; 0 if none does.
int ranks_on_node_by_others(int ranks) {
  for (const char* name : {"PMI_LOCAL_SIZE", "PALS_LOCAL_SIZE"}) {
    if (const int count = environment_number(name); count > 0) return count;
  }
  if (ranks == environment_number("SLURM_STEP_NUM_TASKS", -1))
    return most_ranks_on_a_node(environment_value("SLURM_STEP_TASKS_PER_NODE"));
  const int nodes = environment_number("FLUX_JOB_NNODES");
  return nodes > 0 && ranks == environment_number("FLUX_JOB_SIZE") ? (ranks - 1) / nodes + 1 : 0;
}

Launch launch_from(const LauncherVariables& variables, int ranks) {
  int on_node = most_ranks_on_a_node(environment_value(variables.ranks_on_node));
  const bool is_told = on_node > 0;
  if (!is_told) on_node = ranks_on_node_by_others(ranks);
  if (on_node <= 0) on_node = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  if (!is_told && ranks > 0) on_node = std::min(ranks, on_node);
  return {.rank = environment_number(variables.rank),
          .ranks = ranks,
          .ranks_on_node = on_node,
          .is_on_one_node = variables.rank == slurm_rank || !is_told
                                ? environment_number("SLURM_STEP_NUM_NODES") == 1 &&
                                      ranks == environment_number("SLURM_STEP_NUM_TASKS")
                                : on_node == ranks,
          .has_others = ranks > 1 || environment_number(variables.rank) > 0 || (is_told && on_node > 1),
          .identity = identity_from(variables)};
}

}  // namespace

Launch current_launch(const std::string& rank_variable) {
  if (!rank_variable.empty()) {
    const LauncherVariables variables{
        rank_variable.c_str(), "", "", {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID", "FLUX_JOB_ID"}};
    if (environment_number(variables.rank, -1) < 0)
      throw InputError(
          "--rank-variable names {}, which holds no rank here: the launcher must set it to 0, 1, ...",
          rank_variable);
    return launch_from(variables, unknown_ranks);
  }
  for (const LauncherVariables& variables : launcher_variables()) {
    const int rank = environment_number(variables.rank, -1);
    const int ranks = environment_number(variables.ranks, unknown_ranks);
    const bool tells_size = *variables.ranks != '\0';
    if (rank < 0 || (tells_size && rank >= ranks) || is_left_by_srun_shell(variables)) continue;
    return launch_from(variables, ranks);
  }
  return {.identity = fmt::format("{}:{}", host_name(), ::getpid())};
}

void refuse_used_folder(const fs::path& folder, const Launch& launch) {
  const auto has_files_of = [&](int rank) {
    std::error_code ignored;  // writing into the folder reports the cause
    return fs::exists(recording::side_file_path(folder, rank), ignored) ||
           fs::exists(recording::data_path(folder, rank), ignored) ||
           fs::exists(recording::probe_file_path(folder, rank), ignored);
  };
  // In this order, because our own rank 0 claims the folder before it writes its files.
  const bool has_recording = has_files_of(0);
  const std::string owner = text_of(recording::claim_path(folder));
  if (has_files_of(launch.rank) || (owner.empty() ? has_recording : owner != launch.identity)) {
    throw_folder_in_use(folder, launch);
  }
}

void claim_folder(const fs::path& folder, const Launch& launch) {
  PendingFile claim(recording::claim_path(folder));
  claim.skip_flush();
  claim.append(launch.identity + "\n");
  if (!claim.commit_if_new() && text_of(recording::claim_path(folder)) != launch.identity) {
    throw_folder_in_use(folder, launch);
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

void throw_folder_in_use(const fs::path& folder, const Launch& launch) {
  // Without a launcher that we know, the owner may be another rank of our own launch.
  const bool may_be_a_rank = launch.ranks == 1 && !has_finished_rank(folder);
  throw InputError(
      "{} already holds the recording of another {}, and a recording is never overwritten. Give -o a new "
      "folder{}",
      folder.string(), may_be_a_rank ? "process" : "launch",
      may_be_a_rank
          ? ". If both are ranks of one launch, name the variable that holds the rank with --rank-variable"
          : "");
}

}  // namespace headroom::jobs
