#pragma once

#include "analysis/mpi/collective_survey.hpp"

// What a thread does on an ideal network. It keeps all its time outside MPI, and a call lasts only as long as
// it must wait for other threads:
// - A call in which a message arrives waits until that was sent.
// - A blocking send of at least `eager_limit_bytes`, and MPI_Ssend, wait until the receive is posted.
// - A collective waits until all members have entered.
// Where MPI may or may not wait (a large send, a collective that is no barrier), a call that was seen to
// return without waiting does so here too; MPI_Bcast and MPI_Scatter then still wait for their root.

namespace headroom::efficiency {

inline constexpr std::int64_t eager_limit_bytes = 32 << 10;

struct Action {
  enum Kind : std::uint8_t {
    send,
    post,
    enter,
    enter_as_root,
    await_send,
    await_post,
    await_all,
    await_root
  };

  TraceTime work = 0;      ///< the thread's time outside MPI before it
  std::uint32_t peer = 0;  ///< the thread at the message's other end, or the series' place in the survey
  std::uint32_t index =
      0;  ///< of the message among those from its sender to its receiver, or of the operation
  std::uint32_t call_type = 0;
  Kind kind = send;
};

struct Script {
  std::vector<Action> actions;
  TraceTime work = 0;  ///< all of it
};

class ScriptWriter {
 public:
  /// `starts` and `survey` are those of all ranks. All four must outlive this.
  ScriptWriter(const Trace& trace, const CallTypes& types, const SeriesStarts& starts,
               const CollectiveSurvey& survey);

  Script script_of(const MpiThread& thread) const;

 private:
  class Draft;

  void add_messages(ObjectIndex thread, Draft& draft) const;
  void add_collectives(const MpiThread& thread, Draft& draft) const;

  const Trace& trace_;
  const CallTypes& types_;
  const SeriesStarts& starts_;
  const CollectiveSurvey& survey_;
  std::map<Series, std::uint32_t> place_of_series_;
};

}  // namespace headroom::efficiency
