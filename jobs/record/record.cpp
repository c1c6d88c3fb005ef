#include "jobs/record/record.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <ctime>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/base/version.hpp"
#include "analysis/runs/secrets.hpp"
#include "io/recording/layout.hpp"
#include "jobs/record/archive.hpp"
#include "jobs/record/attach.hpp"
#include "jobs/record/calibrate.hpp"
#include "jobs/record/collection.hpp"
#include "jobs/record/launch.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/signal_relay.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

/// A shorter run has too few samples for an estimate.
constexpr double least_calibrated_cpu_s = 0.05;

/// The program's process, held before its exec until all that measures it is ready. It does not outlive us.
class HeldProgram {
 public:
  HeldProgram(const Texts& command, const std::map<std::string, std::string>& environment,
              const SignalRelay& relay)
      : gate_(make_channel()), process_(command, [&, parent = ::getpid()] {
          ::prctl(PR_SET_PDEATHSIG, SIGKILL);
          for (const auto& [name, value] : environment) ::setenv(name.c_str(), value.c_str(), 1);
          char word = 0;
          if (::getppid() != parent || TEMP_FAILURE_RETRY(::read(gate_.second.number(), &word, 1)) != 1)
            ::_exit(1);
          relay.release();
        }) {}

  Child& process() { return process_; }
  void start() const { ::send(gate_.first.number(), "!", 1, MSG_NOSIGNAL); }

 private:
  std::pair<Descriptor, Descriptor> gate_;
  Child process_;
};

void check_program_exists(const std::string& program) {
  if (!find_program(program).empty()) return;
  std::error_code ignored;
  const bool is_path = contains(program, "/");
  if (!is_path && !find_program("./" + program).empty()) {
    throw InputError("cannot run {0}: it is not on the PATH. For the one in this folder, write ./{0}",
                     program);
  }
  throw InputError("cannot run {}: {}", program,
                   !is_path                       ? "it is not on the PATH"
                   : fs::exists(program, ignored) ? "it is not an executable file"
                                                  : "there is no such file");
}

/// Only these are kept: the rest of an environment may hold secrets, and reports get mailed.
std::string threading_environment() {
  Texts settings;
  for (const char* name :
       {"OMP_NUM_THREADS", "OMP_PLACES", "OMP_PROC_BIND", "OMP_SCHEDULE", "OMP_WAIT_POLICY", "OMP_DYNAMIC",
        "OMP_MAX_ACTIVE_LEVELS", "OMP_STACKSIZE", "GOMP_SPINCOUNT", "GOMP_CPU_AFFINITY", "KMP_AFFINITY",
        "KMP_BLOCKTIME", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
    if (const std::string value = environment_value(name); !value.empty()) {
      settings.push_back(fmt::format("{}={}", name, value));
    }
  }
  return joined(settings, " ");
}

recording::SideFile describe(const RecordRequest& request, const Launch& launch) {
  auto summary = node_summary();
  if (launch.rank == 0) summary.merge(topology_summary());  // the report shows the first rank's
  summary.insert(request.labels.begin(), request.labels.end());
  summary.insert({{"timestamp", utc_text(std::time(nullptr))},
                  {"headroom_version", std::string(program_version())},
                  {"sampling_frequency", fmt::format("{} Hz", request.frequency_hz)},
                  {"environment", threading_environment()}});
  std::erase_if(summary, [](const auto& row) { return row.second.empty(); });
  return {.rank = launch.rank,
          .ranks = launch.ranks,
          .host = host_name(),
          .command = masked_words(request.command),
          .affinity = affinity(),
          .cpu_id = cpu_id(),
          .vector_bits = vector_bits(),
          .summary = summary};
}

void note_data_limit(const RecordRequest& request, recording::SideFile& side_file, const Notify& notify) {
  side_file.summary["data_limit"] = fmt::format("{} MB, reached", request.data_limit_mb);
  notify(fmt::format("warning: the recording stopped early, at its limit of {} MB", request.data_limit_mb));
}

/// Slurm signals every process of a job, so the program can end before the relay has seen its own signal.
bool has_got_sigterm(const SignalRelay& relay) {
  return relay.stop_signal() == SIGTERM || is_signal_pending(::getpid(), SIGTERM);
}

void warn_on_failure(const Notify& notify, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    notify(fmt::format("warning: the recording is incomplete: {}", error.what()));
  }
}

}  // namespace

void record_running(RecordRequest request, pid_t process, std::optional<std::int64_t> duration_s,
                    const Notify& notify) {
  const Launch launch = current_launch(request.rank_variable);
  refuse_used_folder(request.folder, launch);
  check_may_sample(process);
  request.command = process == all_processes ? Texts{"[system-wide]"} : command_line_of(process);
  recording::SideFile side_file = describe(request, launch);
  side_file.summary.erase("environment");  // ours, and not the process's
  side_file.affinity =
      process == all_processes ? text_of("/sys/devices/system/cpu/online") : affinity_of(process);
  request.command_is_running = true;
  request.uses_probe = false;
  request.sampler = SamplerChoice::perf;
  Collection collection(request, launch, notify);
  block_ending_signals();
  collection.attach(process);
  collection.start();
  collection.describe(side_file);
  Archive archive(request.folder, notify);
  archive.hold_mapped_files(process);
  const fs::path side_path = recording::side_file_path(request.folder, launch.rank);
  recording::write_side_file(side_path, side_file);

  wait_for_end(process, duration_s, notify);
  const std::vector<MappedFile> binaries = collection.stop();
  side_file.exit_status = 0;
  if (collection.reached_data_limit()) note_data_limit(request, side_file, notify);
  recording::write_side_file(side_path, side_file);
  warn_on_failure(notify, [&] { archive.add_binaries(binaries); });
}

Ending record(const RecordRequest& request, const Notify& notify) {
  const Launch launch = current_launch(request.rank_variable);
  check_program_exists(request.command.front());
  refuse_used_folder(request.folder, launch);
  Collection collection(request, launch, notify);
  recording::SideFile side_file = describe(request, launch);
  const fs::path side_path = recording::side_file_path(request.folder, launch.rank);

  SignalRelay relay;
  HeldProgram program(request.command, collection.environment(), relay);
  relay.start_witness();
  collection.attach(program.process().pid());
  Archive archive(request.folder, notify);
  try {
    collection.describe(side_file);
    recording::write_side_file(side_path, side_file);
    archive.add_programs(request.command);
  } catch (const std::runtime_error&) {
    leave_folder(request.folder, launch);
    throw;
  }

  std::optional<NodeRoster> roster(std::in_place, launch);
  const auto start = std::chrono::steady_clock::now();
  collection.start();
  program.start();
  const Ending ending =
      relay.wait_for(program.process(), [&] { archive.hold_mapped_files(program.process().pid()); });
  relay.hold_until_exit();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  const bool is_stopped = has_got_sigterm(relay);
  if (is_stopped || ending.signal != 0) roster.reset();  // now, because SIGKILL may follow
  if (is_stopped && launch.rank == 0)
    notify("warning: the program was sent SIGTERM; the recording ends where the program did");

  std::vector<MappedFile> binaries;
  warn_on_failure(notify, [&] {
    // Without an exit status in the side file, the analysis knows that the samples stop early.
    binaries = collection.stop();
    collection.describe(side_file);
    // A program that writes a checkpoint may exit with 0, but must not pass for one that has become faster.
    side_file.exit_status = is_stopped && ending.status == 0 ? signal_status_base + SIGTERM : ending.status;
    side_file.got_sigterm = is_stopped;
    if (collection.reached_data_limit()) note_data_limit(request, side_file, notify);
    recording::write_side_file(side_path, side_file);
  });
  warn_on_failure(notify, [&] { archive.add_binaries(binaries); });
  warn_on_failure(notify, [&] {
    const std::optional<NodeLoad> load = roster ? roster->leave(elapsed.count()) : std::nullopt;
    if (!request.calibrates || !load || load->cpu_s < least_calibrated_cpu_s) return;
    side_file.calibration = calibrate(*load);
    recording::write_side_file(side_path, side_file);
  });
  return ending;
}

}  // namespace headroom::jobs
