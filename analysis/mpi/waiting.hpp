#pragma once

#include "analysis/model/trace.hpp"
#include "analysis/mpi/links.hpp"
#include "analysis/mpi/places.hpp"

// Why ranks wait, for the events of any source. A team of ranks takes these steps:
//
//   totals -> match_events -> (set the clocks, and match again) -> replay -> wait states -> delays and the
//   critical path

namespace headroom {

/// What is known of the run as a whole; the same on every rank.
struct WaitingOutcome {
  std::string waits_gap, messages_gap, replay_gap;  ///< as in MpiSummary
  double analysed_pct = 100;
  bool is_thinned = false;
  TraceTime paused = 0;                    ///< of what is left out, the part that does not count
  TraceTime ideal_end = 0;                 ///< on an ideal network; not if it is thinned
  TraceTime measured_end = 0;              ///< the latest call of MPI_Finalize, or else the latest end
  std::optional<Interval> corrected_span;  ///< of the locations, if their clocks were set against each other
  Diagnostics diagnostics;

  /// Sets the gaps and the analysed share. The times of `use` must be there.
  void describe(MpiSummary& summary) const;
};

// Why a run cannot be replayed.
inline constexpr std::string_view several_threads_gap =
    "Several threads of a rank call MPI, and the replay cannot tell how they wait for each other.";
inline constexpr std::string_view untraceable_gap =
    "The events do not say what the one-sided calls or non-blocking collectives wait for.";

/// Counts the sends of a location of `task` into the matrix and the sizes.
void add_messages(const std::vector<MessageEnd>& sends, const std::vector<LocationFacts>& facts, int task,
                  MpiSummary& summary);

class WaitingAnalysis {
 public:
  /// All four must outlive this. Events are read up to `end`.
  WaitingAnalysis(const Team& team, Events& events, const std::vector<LocationFacts>& facts, Places& places,
                  TimeScale seconds, TraceTime end);

  /// Takes the events of this rank's locations, by rising index, and sums up their calls.
  void add(ObjectIndex location, LocationEvents events);

  /// Collective. `sites` are those of all ranks, sorted, and `outcome` has the gaps that are known so far.
  /// With `has_raw_clocks`, clocks are set against each other even if no message contradicts them.
  void analyse(const std::vector<MpiSite>& sites, bool has_raw_clocks, WaitingOutcome& outcome);

  /// Of this rank's locations.
  MpiSummary summary;

 private:
  void correct_clocks(WaitingOutcome& outcome);
  void judge_matching(WaitingOutcome& outcome) const;

  Events& events_;
  Places& places_;
  TimeScale seconds_;
  TraceTime end_;
  LinkedRun run_;
};

}  // namespace headroom
