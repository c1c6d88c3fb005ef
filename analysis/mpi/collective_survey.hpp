#pragma once

#include <map>
#include <optional>
#include <set>

#include "analysis/mpi/trace_work.hpp"

// Which collective calls of different threads belong together. The members of a communicator call its
// collectives in the same order, so the nth call of each is one operation.

namespace headroom::efficiency {

/// A communicator's collectives are counted in three series: barriers, start and end, and all others. In a
/// trace that was cut out of a longer one, only barriers can be aligned, and only they must be.
struct Series {
  ObjectIndex application = 0;
  std::int32_t communicator = 0;
  CallKind kind = CallKind::collective;

  auto operator<=>(const Series&) const = default;
  void serialize(auto& archive) { archive(application, communicator, kind); }
};

/// One collective, as it was measured.
struct Operation {
  TraceTime latest_entry = 0;
  std::pair<TraceTime, ObjectIndex> root{INT64_MAX, no_object};  ///< its entry and its thread
  std::uint32_t members = 0;

  void serialize(auto& archive) { archive(latest_entry, root, members); }
};

/// For each series of barriers, when the last of its members entered its first.
struct SeriesStarts {
  std::map<Series, TraceTime> starts;

  void merge(const SeriesStarts& other);
  void serialize(auto& archive) { archive(starts); }
};

struct CollectiveSurvey {
  struct OfSeries {
    std::vector<Operation> operations;
    std::set<int> ranks;  ///< those of the analysis that hold its members

    void serialize(auto& archive) { archive(operations, ranks); }
  };

  std::map<Series, OfSeries> series;
  bool has_synchronous_sends = false;

  void merge(const CollectiveSurvey& other);
  void serialize(auto& archive) { archive(series, has_synchronous_sends); }
};

/// Numbers the collective calls of one thread.
class OperationCounter {
 public:
  struct Place {
    Series series;
    std::uint32_t operation;
  };

  OperationCounter(const TraceLayout& layout, const MpiThread& thread, const CallTypes& types,
                   const SeriesStarts& starts);

  /// For each of the thread's calls in turn. None for a call that is no collective, or one that the other
  /// members entered before the trace began.
  std::optional<Place> next(const MpiCall& call);

 private:
  ObjectIndex application_;
  bool has_start_;
  const CallTypes& types_;
  const SeriesStarts& starts_;
  std::map<Series, std::uint32_t> counts_;
};

/// These look at one rank's threads; the results of all ranks must be merged.
SeriesStarts find_series_starts(const TraceLayout& layout, const std::vector<MpiThread>& threads,
                                const CallTypes& types);
CollectiveSurvey survey_collectives(const TraceLayout& layout, const std::vector<MpiThread>& threads,
                                    const CallTypes& types, const SeriesStarts& starts, int rank);

}  // namespace headroom::efficiency
