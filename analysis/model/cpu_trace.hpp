#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "analysis/model/trace.hpp"

namespace headroom {

/// One thing that each CPU of a task-based run shows over time, as the values of one type of event. The value
/// 0 stands for nothing.
struct CpuChannel {
  enum class Role {
    running_threads,  ///< how many; the others are about the one thread that runs
    process,
    switched_out,  ///< by the kernel
    idle_state,
    task_type,
    subsystem,  ///< the innermost part of a runtime
  };

  Role role;
  EventType type;
  std::string runtime;                    ///< of task types and subsystems
  TraceLabels::ByValue labels;            ///< the same in all releases of the runtime
  std::set<std::int64_t> waiting_values;  ///< with which the thread has no work
};

/// A trace that has a CPU in the place of each thread.
struct CpuTrace {
  std::shared_ptr<Trace> trace;
  std::vector<CpuChannel> channels;
  /// By CPU. A virtual one runs the threads that are not pinned, and follows the real CPUs of its node.
  std::vector<bool> is_virtual;
  std::string shares_gap;  ///< why the CPUs' times are no shares of one whole; empty if they are

  RecordSelection records() const {
    RecordSelection selection;
    for (const CpuChannel& channel : channels) selection.event_types.emplace_back(channel.type, channel.type);
    return selection;
  }
};

}  // namespace headroom
