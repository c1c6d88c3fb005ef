#include "jobs/doctor/doctor.hpp"

#include <array>
#include <cstdlib>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "jobs/record/probe_memory.hpp"
#include "jobs/record/sampler.hpp"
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
    return {"probe", Health::ok,
            "OpenMP regions, waits and tasks can be timed, and timers can stand in for perf"};
  } catch (const InputError& error) {
    return {"probe", Health::limited, fmt::format("it cannot be used: {}", error.what()),
            "Move or copy the whole of an installation, not bin/headroom alone; and lift any limit named"};
  }
}

void try_sampling() {
  std::string folder = fs::temp_directory_path() / "headroom-doctor-XXXXXX";
  if (!::mkdtemp(folder.data()))
    throw InputError("{} cannot be made. Set TMPDIR to a folder of yours", folder);
  const auto remove = [](const std::string* path) {
    std::error_code ignored;
    fs::remove_all(*path, ignored);
  };
  const std::unique_ptr<const std::string, decltype(remove)> removal(&folder, remove);
  const Child idler({"sleep", "60"}, [] {});
  Sampler sampler(
      {.process = idler.pid(), .output = folder + "/perf.data", .frequency_hz = default_frequency_hz});
  if (const std::string failure = sampler.stop(); !failure.empty())
    throw InputError("perf fails here. It ended with {}", failure);
}

/// `without_perf` is how bad it is to do without.
std::vector<Checkup> examine_perf(Health without_perf) {
  const std::string paranoid = text_of("/proc/sys/kernel/perf_event_paranoid");
  const std::string setting = "kernel.perf_event_paranoid is " + (paranoid.empty() ? "missing" : paranoid);
  const fs::path program = find_program("perf");
  Checkup perf{"perf", Health::ok,
               program.empty() ? "" : std::string(trimmed(program.string() + " " + perf_version()))};
  Checkup permissions{"permissions", Health::ok, setting + ", and this user may sample"};
  Checkup* at_fault = program.empty() ? &perf : &permissions;
  try {
    check_sampling_is_possible(default_frequency_hz);
    at_fault = &perf;
    try_sampling();
  } catch (const InputError& error) {
    *at_fault = refused(at_fault->subject, without_perf, error.what());
    if (without_perf == Health::limited) at_fault->finding += ", so 'record' samples with CPU timers";
  }
  if (program.empty())
    permissions = {"permissions", Health::absent,
                   "not tried without perf, which needs 2 or less; " + setting};
  return {perf, permissions};
}

Checkup examine_locked_memory(int ranks) {
  const LockedMemory memory = locked_memory();
  const auto suffices = [&](std::int64_t process_bytes) {
    LockedMemory raised = memory;
    raised.process_bytes = process_bytes;
    return stack_bytes(ring_buffer_pages(raised, ranks) * memory.page_bytes) >= full_stack_bytes;
  };
  const auto finding = [&](const char* verdict) {
    return fmt::format("{} kB a process is {} for perf's call stacks with {} ranks on {} CPUs",
                       memory.process_bytes / 1024, verdict, ranks, memory.cpus);
  };
  if (suffices(memory.process_bytes)) return {"locked memory", Health::ok, finding("enough")};
  Checkup checkup{
      "locked memory", Health::limited, finding("too little"),
      "No limit is enough for so many; record with --sampler timers, or with fewer ranks on a node"};
  for (std::int64_t kilobytes = 64; kilobytes <= 1 << 21; kilobytes *= 2) {
    if (!suffices(kilobytes * 1024)) continue;
    checkup.remedy = fmt::format(
        "Run 'ulimit -l {}' before the launcher. If that is refused, ask for a higher memlock in "
        "/etc/security/limits.conf, or LimitMEMLOCK in slurmd's service",
        kilobytes);
    break;
  }
  return checkup;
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
  std::vector<Checkup> checkups = examine_perf(probe.health == Health::ok ? Health::limited : Health::broken);
  checkups.insert(checkups.end(), {examine_locked_memory(static_cast<int>(ranks_on_node)), probe,
                                   examine_mpi(), examine_slurm()});
  return checkups;
}

}  // namespace headroom::jobs
