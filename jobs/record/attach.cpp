#include "jobs/record/attach.hpp"

#include <chrono>
#include <csignal>
#include <cstring>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

/// A process that has ended stays in /proc until its parent waits for it.
bool is_running(pid_t process) {
  const std::string status = text_of(fmt::format("/proc/{}/status", process));
  return !status.empty() && !(contains(status, "State:\tZ") && contains(status, "Threads:\t1\n"));
}

bool has_name(pid_t process, const std::string& name) {
  const Texts command = command_line_of(process);
  return text_of(fmt::format("/proc/{}/comm", process)) == name ||
         (!command.empty() && (command[0] == name || std::filesystem::path(command[0]).filename() == name));
}

sigset_t ending_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

pid_t find_process(const std::string& id_or_name) {
  const bool is_id = id_or_name.find_first_not_of("0123456789") == std::string::npos;
  Texts found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string id = entry.path().filename();
    const auto process = static_cast<pid_t>(leading_number(id).value_or(0));
    if (process > 0 && (is_id ? id == id_or_name : has_name(process, id_or_name)) && is_running(process))
      found.push_back(id);
  }
  if (found.empty()) throw InputError("no process '{}' runs on {}; start it first", id_or_name, host_name());
  if (found.size() > 1)
    throw InputError("the processes {} are all named '{}'; attach to one by its id", joined(found, ", "),
                     id_or_name);
  return std::stoi(found.front());
}

Texts command_line_of(pid_t process) {
  Texts words = split(text_of(fmt::format("/proc/{}/cmdline", process)), '\0');
  while (!words.empty() && words.back().empty()) words.pop_back();
  return words;
}

std::string affinity_of(pid_t process) {
  constexpr std::string_view key = "Cpus_allowed_list:";
  for (const std::string& line : split(text_of(fmt::format("/proc/{}/status", process)), '\n')) {
    if (line.starts_with(key)) return std::string(trimmed(line.substr(key.size())));
  }
  return {};
}

void check_may_sample(pid_t process) {
  check_perf_events_are_allowed();
  const int cause = refusal_to_sample(process);
  if (cause == 0) return;
  if (process == all_processes) {
    throw InputError(
        "this user may not record all of {} (perf_event_open: {}). That needs "
        "kernel.perf_event_paranoid of 0 or less, CAP_PERFMON or root; else launch the program, or "
        "attach to it",
        host_name(), std::strerror(cause));
  }
  throw InputError("this user may not record process {} (perf_event_open: {}); run headroom as its owner",
                   process, std::strerror(cause));
}

void block_ending_signals() {
  const sigset_t signals = ending_signals();
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
}

void wait_for_end(pid_t process, std::optional<std::int64_t> duration_s, const Notify& notify) {
  const sigset_t signals = ending_signals();
  notify(fmt::format("recording {}{}; Ctrl-C ends the recording",
                     process == all_processes ? "all of " + host_name() : fmt::format("process {}", process),
                     duration_s ? fmt::format(" for {} s", *duration_s) : " until it ends"));
  const auto start = std::chrono::steady_clock::now();
  const auto is_time_up = [&] {
    const auto waited = std::chrono::steady_clock::now() - start;
    return duration_s && std::chrono::duration_cast<std::chrono::seconds>(waited).count() >= *duration_s;
  };
  constexpr timespec pause{.tv_sec = 0, .tv_nsec = 50'000'000};
  while ((process == all_processes || is_running(process)) && !is_time_up()) {
    if (::sigtimedwait(&signals, nullptr, &pause) > 0) return;
  }
}

}  // namespace headroom::jobs
