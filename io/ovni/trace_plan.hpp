#pragma once

#include "io/ovni/survey.hpp"

namespace headroom::ovni {

/// What the rows of the trace are: those of ovniemu's cpu.prv, or of its thread.prv. Either way they are the
/// threads of one task.
enum class Rows { cpus, threads };

/// Where one loom lies in the trace.
struct LoomPlace {
  std::int64_t clock_at_start = 0;  ///< the loom's own clock at time 0
  std::vector<ObjectIndex>
      row_of_cpu;  ///< by index, and last the virtual CPU, of the threads that are not pinned
  ObjectIndex first_thread_row = 0;
};

/// The trace that a folder becomes, all but its records.
struct TracePlan {
  /// `findings` are those of all looms. Fails if no stream holds an event.
  TracePlan(const Folder& folder, const Rules& rules, const Findings& findings, Rows shown_rows);

  /// Adds the selected channels to the trace's `event_types`, which the replay writes.
  void select(const RecordSelection& selection) const;

  Rows rows;
  std::shared_ptr<Trace> trace = std::make_shared<Trace>();
  std::map<EventType, Shown> channels;  ///< those that these rows have
  std::vector<LoomPlace> looms;
};

}  // namespace headroom::ovni
