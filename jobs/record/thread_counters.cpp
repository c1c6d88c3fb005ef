#include "jobs/record/thread_counters.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "analysis/base/text.hpp"
#include "jobs/probe/shared_memory.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

/// A program that starts threads without end keeps the first of them.
constexpr std::size_t most_counted_threads = 100'000;

std::uint64_t count_in(std::string_view text) {
  return static_cast<std::uint64_t>(leading_number(trimmed(text.substr(0, 24))).value_or(0));
}

}  // namespace

ThreadCounters::ThreadCounters(pid_t program) {
  scan(program);
  before_start_ = std::exchange(by_ids_, {});
}

std::vector<pid_t> ThreadCounters::scan(pid_t process) {
  std::vector<pid_t> processes{process};
  constexpr std::string_view waits_label = "\nvoluntary_ctxt_switches:";
  std::error_code gone;
  for (fs::directory_iterator task("/proc/" + std::to_string(process) + "/task", gone);
       !gone && task != fs::directory_iterator(); task.increment(gone)) {
    const std::string status = text_of(task->path() / "status");
    const std::size_t waits_at = status.find(waits_label);
    if (waits_at == std::string::npos || contains(status, "\nState:\tZ")) continue;
    const std::string schedstat = text_of(task->path() / "schedstat");
    note({.pid = static_cast<std::uint32_t>(process),
          .tid = static_cast<std::uint32_t>(count_in(task->path().filename().string())),
          .until_ns = probe::now_ns(),
          .waits = count_in(std::string_view(status).substr(waits_at + waits_label.size()))},
         schedstat);
    for (const std::string& child : split(text_of(task->path() / "children"), ' ')) {
      if (const auto pid = leading_number(child))
        std::ranges::copy(scan(static_cast<pid_t>(*pid)), std::back_inserter(processes));
    }
  }
  return processes;
}

// The text holds the time on a CPU, the time waiting for one, and the number of turns.
void ThreadCounters::note(probe::ThreadCounts thread, std::string_view schedstat) {
  const Texts numbers = split(schedstat, ' ');
  const std::pair ids(thread.pid, thread.tid);
  if (numbers.size() < 3 || (by_ids_.size() >= most_counted_threads && !by_ids_.contains(ids))) return;
  thread.on_cpu_ns = count_in(numbers[0]);
  thread.preempted_ns = count_in(numbers[1]);
  if (const auto before = before_start_.find(ids); before != before_start_.end()) {
    for (const auto count :
         {&probe::ThreadCounts::on_cpu_ns, &probe::ThreadCounts::preempted_ns, &probe::ThreadCounts::waits})
      thread.*count -= std::min(thread.*count, before->second.*count);
  }
  if (probe::ThreadCounts& known = by_ids_[ids]; known.until_ns < thread.until_ns) known = thread;
}

std::vector<probe::ThreadCounts> ThreadCounters::latest() const {
  std::vector<probe::ThreadCounts> threads;
  threads.reserve(by_ids_.size());
  for (const auto& [ids, thread] : by_ids_) threads.push_back(thread);
  return threads;
}

}  // namespace headroom::jobs
