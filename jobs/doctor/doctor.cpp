#include "jobs/doctor/doctor.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "jobs/record/hardware_counters.hpp"
#include "jobs/record/perf_events.hpp"
#include "jobs/record/probe_memory.hpp"
#include "jobs/record/sampling_plan.hpp"
#include "jobs/study/launcher.hpp"
#include "jobs/study/study.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

/// The recorder's refusals are a sentence on what is wrong, and then what to do.
Checkup refused(std::string subject, Health health, const std::string& message) {
  const std::size_t stop = std::min(message.find(". "), message.size());
  return {std::move(subject), health, message.substr(0, stop),
          replaced(std::string(trimmed(message.substr(std::min(stop + 1, message.size())))), "\n", " ")};
}

Answer ask_briefly(const Texts& command) {
  Texts limited{"timeout", "--kill-after=5", "30"};
  append(limited, command);
  return ask(limited);
}

/// The first line with words in it; launchers frame their messages in dashes.
std::string complaint_of(const Answer& answer) {
  constexpr int timed_out = 124;
  if (answer.status == timed_out) return "no answer in 30 s";
  for (const std::string& line : split(answer.errors + '\n' + answer.output, '\n')) {
    if (line.find_first_not_of("-=* ") != std::string::npos) return line;
  }
  return fmt::format("status {}", answer.status);
}

Checkup examine_probe() {
  try {
    const ProbeMemory memory;
    return {"probe", Health::ok, "threads can be sampled, and OpenMP regions, waits and tasks timed"};
  } catch (const InputError& error) {
    return {"probe", Health::limited, fmt::format("it cannot be used: {}", error.what()),
            "Move or copy the whole of an installation, not bin/headroom alone; and lift any limit named"};
  }
}

/// `without_them` is how bad it is to do without.
Checkup examine_perf_events(Health without_them) {
  try {
    check_perf_events_are_allowed();
    return {"perf events", Health::ok,
            "this user may sample programs that take no probe, and attach to them"};
  } catch (const InputError& error) {
    Checkup checkup = refused("perf events", without_them, error.what());
    if (without_them == Health::limited)
      checkup.finding += ", so only programs that take the probe are sampled";
    return checkup;
  }
}

Checkup examine_counters() {
  if (HardwareCounters(::getpid()).are_open())
    return {"counters", Health::ok, "cycles and instructions are counted"};
  return {"counters", Health::absent,
          "this user has no hardware counters here, so cycles and instructions are not counted"};
}

Checkup examine_locked_memory(int ranks) {
  const auto page_bytes = static_cast<std::size_t>(::getpagesize());
  const BufferPlan plan = plan_buffers(ranks, 1, page_bytes);
  const auto rank_kib =
      static_cast<std::int64_t>((plan.news_bytes + plan.sample_bytes + 2 * page_bytes) / 1024);
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  const auto own_kib = static_cast<std::int64_t>(limit.rlim_cur / 1024);
  // The processes of a user first spend a shared allowance, and then each its own.
  const std::int64_t shared_kib =
      leading_number(text_of("/proc/sys/kernel/perf_event_mlock_kb")).value_or(0) *
      ::sysconf(_SC_NPROCESSORS_ONLN);
  const bool suffices = rank_kib <= own_kib + std::max<std::int64_t>(shared_kib - (ranks - 1) * rank_kib, 0);
  const std::string finding =
      fmt::format("with perf events, each of {} ranks locks {} kB, {}", ranks, rank_kib,
                  suffices ? "which is allowed" : "or else has shorter stacks or none; timers lock nothing");
  if (suffices) return {"locked memory", Health::ok, finding};
  return {
      "locked memory", Health::limited, finding,
      fmt::format("Run 'ulimit -l {}' before the launcher. If that is refused, ask for a higher memlock in "
                  "/etc/security/limits.conf, or LimitMEMLOCK in slurmd's service",
                  rank_kib)};
}

Checkup examine_mpi() {
  const fs::path mpirun = find_program("mpirun");
  const std::string remedy =
      "Put the mpirun of the MPI that headroom was built with on the PATH, or use srun";
  if (mpirun.empty())
    return {"MPI", Health::absent, "mpirun is not on the PATH; without a launcher, 'analyze' has one rank",
            remedy};
  // Open MPI refuses root unless it is told twice.
  Texts command{"env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"};
  append(command,
         Launcher::identify({"mpirun"})
             .launch({{own_program(), "doctor", "--count-ranks"}}, {.ranks = 2, .shares_cores = true})
             .command);
  const Answer answer = ask_briefly(command);
  if (answer.status == 0 && contains(answer.output, "MPI ranks: 2"))
    return {"MPI", Health::ok, fmt::format("{} starts headroom on 2 ranks", mpirun.string())};
  return {"MPI", Health::limited,
          fmt::format("{} does not start headroom on 2 ranks: {}", mpirun.string(), complaint_of(answer)),
          remedy};
}

Checkup examine_slurm() {
  for (const char* program : {"sbatch", "srun", "sinfo"}) {
    if (!find_program(program).empty()) continue;
    return {"Slurm", Health::absent,
            fmt::format("{} is not on the PATH; only 'submit' and the sbatch files need it", program),
            "Use a login node, or load Slurm's module; elsewhere, use 'headroom run'"};
  }
  const Answer partitions = ask_briefly({"sinfo", "--noheader", "--format=%R"});
  if (partitions.status != 0) {
    return {"Slurm", Health::limited, "it does not answer: " + complaint_of(partitions),
            "Use a login node of the cluster, and check SLURM_CONF and 'scontrol ping'"};
  }
  const Answer plugins = ask_briefly({"srun", "--mpi=list"});
  if (!contains(plugins.output + plugins.errors, "pmix")) {
    return {"Slurm", Health::limited, "srun has no --mpi=pmix, so it cannot start Open MPI's ranks",
            "Set launcher = \"mpirun\" in experiments and under their [analysis], or ask for Slurm's PMIx "
            "plugin"};
  }
  return {"Slurm", Health::ok, "srun has --mpi=pmix; partitions: " + replaced(partitions.output, "\n", ", ")};
}

}  // namespace

std::string_view name_of(Health health) {
  constexpr std::array names{"ok", "limited", "absent", "broken"};
  return names[static_cast<std::size_t>(health)];
}

std::vector<Checkup> examine_node(std::int64_t ranks_on_node) {
  constexpr std::int64_t most_ranks = 1 << 16;
  if (ranks_on_node > most_ranks)
    throw InputError("--ranks counts those of one node: at most {}", most_ranks);
  const Checkup probe = examine_probe();
  return {probe,
          examine_perf_events(probe.health == Health::ok ? Health::limited : Health::broken),
          examine_counters(),
          examine_locked_memory(static_cast<int>(ranks_on_node)),
          examine_mpi(),
          examine_slurm()};
}

}  // namespace headroom::jobs
