#pragma once

#include <optional>
#include <vector>

#include "analysis/model/hardware_counts.hpp"
#include "jobs/system/process.hpp"

namespace headroom::jobs {

/// Counts the cycles and instructions of a program and of all that it starts, in user mode. That locks no
/// memory.
class HardwareCounters {
 public:
  /// From the exec of a process that is held before it.
  explicit HardwareCounters(pid_t held_program);

  bool are_open() const { return !events_.empty(); }
  /// None where the CPU or this user has no counters, or if they missed part of the run: they were lent to
  /// another tool, or exist on only one kind of core.
  std::optional<HardwareCounts> read() const;

 private:
  std::vector<Descriptor> events_;
};

}  // namespace headroom::jobs
