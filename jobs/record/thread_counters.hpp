#pragma once

#include <sys/types.h>

#include <map>
#include <string_view>
#include <vector>

#include "io/probe/probe_file.hpp"

namespace headroom::jobs {

/// The kernel's own sums of each thread's time on a CPU and waiting for one. They cost the same however often
/// threads switch, where perf's switch records grow by a gigabyte an hour if they wait passively.
class ThreadCounters {
 public:
  /// What the process has done so far does not count.
  explicit ThreadCounters(pid_t program);

  /// Reads all threads of a process and of its descendants. Returns those processes.
  std::vector<pid_t> scan(pid_t process);
  /// Takes a thread's own last reading.
  void note(probe::ThreadCounts thread, std::string_view schedstat);

  std::vector<probe::ThreadCounts> latest() const;

 private:
  std::map<std::pair<std::uint32_t, std::uint32_t>, probe::ThreadCounts> by_ids_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, probe::ThreadCounts> before_start_;
};

}  // namespace headroom::jobs
