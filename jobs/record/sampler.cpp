#include "jobs/record/sampler.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "jobs/record/sampling_plan.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

std::string remedy_for_refusal() {
  const auto paranoid = leading_number(text_of("/proc/sys/kernel/perf_event_paranoid"));
  if (!paranoid) return "This kernel has no perf events; it needs CONFIG_PERF_EVENTS";
  if (*paranoid > 2) {
    return fmt::format(
        "kernel.perf_event_paranoid is {}, and must be 2 or less. As root, run 'sysctl -w "
        "kernel.perf_event_paranoid=2'; in a container, do that on its host",
        *paranoid);
  }
  return fmt::format(
      "kernel.perf_event_paranoid is {}, which allows it, so a seccomp filter or a security module forbids "
      "the call. Start a Docker or Podman container with '--cap-add PERFMON'; elsewhere, ask the "
      "administrator to allow perf_event_open",
      *paranoid);
}

/// Before Linux 5.12, mappings carry no build-id. perf then lists the ids at the end, unless it compresses.
Texts perf_command(const SamplerSettings& settings, std::int64_t pages, bool has_build_id_mappings) {
  Texts command{"perf", "record"};
  // Other users' stacks and registers are not ours to copy, and a buffer of no size gets neither.
  const bool is_system_wide = settings.process < 0;
  const Texts events =
      event_options(settings.frequency_hz, is_system_wide ? 0 : pages * ::sysconf(_SC_PAGESIZE));
  command.insert(command.end(), events.begin(), events.end());
  if (settings.records_switches) command.emplace_back("--switch-events");
  if (has_build_id_mappings) command.insert(command.end(), {"--buildid-mmap", "--compression-level=3"});
  command.insert(command.end(), {"-N", "--no-bpf-event", "-m", std::to_string(pages), "--control", "fd:0,0",
                                 "-o", settings.output.string()});
  if (settings.data_limit_mb > 0) command.push_back(fmt::format("--max-size={}M", settings.data_limit_mb));
  append(command, is_system_wide ? Texts{"-a"} : Texts{"-p", std::to_string(settings.process)});
  return command;
}

/// In a session of its own, perf can finish its file after a launcher has killed the rank's process group.
void isolate_perf(const Descriptor& our_end, const Descriptor& control, const Transcript& transcript) {
  ::setsid();
  sigset_t blocked{};
  sigfillset(&blocked);  // Slurm sends a job's signals to each of its processes
  for (const int signal : {SIGINT, SIGTERM}) sigdelset(&blocked, signal);
  ::sigprocmask(SIG_SETMASK, &blocked, nullptr);
  // perf 6.1 leaves its file unfinished if the channel hangs up, so it holds our end open too.
  ::fcntl(our_end.number(), F_SETFD, 0);
  ::dup2(control.number(), STDIN_FILENO);
  ::dup2(transcript.number(), STDOUT_FILENO);
  ::dup2(transcript.number(), STDERR_FILENO);
  ::setenv("PERF_CONFIG", "/dev/null", 1);  // ~/.perfconfig could change what is recorded
}

/// Empty unless perf is too old for our options.
std::string remark_on_version() {
  constexpr std::pair<std::int64_t, std::int64_t> oldest{5, 12};
  const std::string version = perf_version();
  const auto major = leading_number(version);
  const auto minor = leading_number(version.substr(version.find('.') + 1));
  if (!major || !minor || std::pair<std::int64_t, std::int64_t>(*major, *minor) >= oldest) return {};
  return fmt::format(": it is version {}, and {}.{} or later is needed", version, oldest.first,
                     oldest.second);
}

}  // namespace

int refusal_to_sample(pid_t process) {
  perf_event_attr event{};
  event.size = PERF_ATTR_SIZE_VER0;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.disabled = event.exclude_kernel = event.exclude_hv = 1;
  const long descriptor = ::syscall(SYS_perf_event_open, &event, process, process < 0 ? ::sched_getcpu() : -1,
                                    -1, PERF_FLAG_FD_CLOEXEC);
  if (descriptor < 0) return errno;
  ::close(static_cast<int>(descriptor));
  return 0;
}

class Sampler::Perf {
 public:
  explicit Perf(const Texts& command) : Perf(command, make_channel()) {}

  /// perf reads commands only once its events are enabled.
  bool answers() const {
    constexpr std::string_view ping = "ping\n";
    char answer = 0;
    ::send(control_.number(), ping.data(), ping.size(), MSG_NOSIGNAL);
    return TEMP_FAILURE_RETRY(::read(control_.number(), &answer, 1)) == 1;
  }

  Ending stop() {
    process_.send(SIGTERM);
    return process_.wait();
  }

  std::string messages() const { return transcript_.text(); }

 private:
  Perf(const Texts& command, std::pair<Descriptor, Descriptor> channel)
      : control_(std::move(channel.first)),
        process_(command, [&] { isolate_perf(control_, channel.second, transcript_); }) {}

  Transcript transcript_;
  Descriptor control_;
  Child process_;
};

void check_frequency(std::int64_t frequency_hz) {
  const auto highest_hz = leading_number(text_of("/proc/sys/kernel/perf_event_max_sample_rate"));
  if (highest_hz && frequency_hz > *highest_hz) {
    throw InputError(
        "{} samples at up to {} Hz (kernel.perf_event_max_sample_rate), not {}. Lower the frequency",
        host_name(), *highest_hz, frequency_hz);
  }
}

void check_sampling_is_possible(std::int64_t frequency_hz) {
  if (find_program("perf").empty()) {
    throw InputError(
        "perf is not on the PATH of {}. Install it (Debian: linux-perf; Ubuntu: linux-tools-generic; RHEL "
        "and SUSE: perf), or load its module",
        host_name());
  }
  if (const int cause = refusal_to_sample(); cause != 0) {
    throw InputError("perf may not record on {} (perf_event_open: {}). {}", host_name(), std::strerror(cause),
                     remedy_for_refusal());
  }
  check_frequency(frequency_hz);
}

std::string perf_version() {
  constexpr std::string_view prefix = "perf version ";
  const std::string line = ask({"perf", "--version"}).output;
  return line.starts_with(prefix) ? line.substr(prefix.size()) : "";
}

Sampler::Sampler(const SamplerSettings& settings) {
  const LockedMemory memory = locked_memory();
  std::int64_t pages = ring_buffer_pages(memory, settings.ranks_on_node);
  bool has_build_id_mappings = true;
  for (;;) {
    if (settings.needs_stacks && stack_bytes(pages * memory.page_bytes) < full_stack_bytes) {
      throw InputError(
          "there is too little locked memory on {} for the call stacks of {} ranks. Raise 'ulimit -l'",
          host_name(), settings.ranks_on_node);
    }
    perf_ = std::make_unique<Perf>(perf_command(settings, pages, has_build_id_mappings));
    if (perf_->answers()) break;
    perf_->stop();
    const std::string messages = perf_->messages();
    const bool lacks_locked_memory = contains(messages, "Permission error mapping pages");
    if (lacks_locked_memory && pages > 1) {
      pages /= 2;  // the user's other recordings hold part of the allowance
    } else if (lacks_locked_memory) {
      throw InputError(
          "perf cannot lock its buffers on {}: {} ranks there need {} kB each, and 'ulimit -l' allows {} kB "
          "once kernel.perf_event_mlock_kb is spent. Raise either, or put fewer ranks on a node",
          host_name(), settings.ranks_on_node, 2 * memory.page_bytes * memory.cpus / 1024,
          memory.process_bytes / 1024);
    } else if (has_build_id_mappings && contains(messages, "build id in mmap events")) {
      has_build_id_mappings = false;
    } else {
      throw InputError("perf could not start on {}{}. It said:\n{}", host_name(), remark_on_version(),
                       messages);
    }
    std::filesystem::resize_file(settings.output, 0);  // or perf keeps it as *.old
  }
  records_stacks_ = stack_bytes(pages * memory.page_bytes) > 0;
}

Sampler::~Sampler() = default;

bool Sampler::reached_data_limit() const { return contains(perf_->messages(), "size limit reached"); }

std::string Sampler::stop() {
  const Ending ending = perf_->stop();
  if (ending.status == 0 || ending.signal == SIGTERM || ending.signal == SIGINT) return {};
  return std::string(trimmed(fmt::format("status {}. {}", ending.status, perf_->messages())));
}

}  // namespace headroom::jobs
