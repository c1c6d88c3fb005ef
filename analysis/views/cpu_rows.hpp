#pragma once

#include <map>

#include "analysis/views/thread_functions.hpp"

// A CPU's row follows the records that name it, whichever threads they belong to.

namespace headroom::views {

/// Turns the value of a CPU's active thread into the CPU's.
struct CpuFunction {
  std::string_view name;
  ValueKind kind;
  double (*value)(double, const Parameters&);
  std::array<double, 2> defaults{1};
};

const CpuFunction& cpu_function(std::string_view name);

/// A record on a CPU, with what its thread's row shows just after it.
struct CpuMark {
  enum Role : std::uint8_t {
    bystander,  ///< opens a step only if the CPU was last with another thread
    trigger,
    state_end,  ///< for a function of states: a trigger, unless a state begins on this CPU at the same time
  };

  double time;
  double value;  ///< 0 if the thread's step was opened on another CPU
  ObjectIndex thread;
  Role role;
};

using MarksByCpu = std::map<ObjectIndex, std::vector<CpuMark>>;

/// Adds the marks of one thread. `steps` is its row after the thread's compose, and `triggers` opened them.
/// The trace was read for all states and events.
void add_cpu_marks(const ThreadInput& input, const ThreadFunction& function, const Steps& steps,
                   const std::vector<RecordMark>& triggers, MarksByCpu& marks);

/// `marks` has each thread's in their order.
Steps cpu_row(std::vector<CpuMark> marks, const Bound<CpuFunction>& function, double trace_end);

}  // namespace headroom::views
