#pragma once

#include "analysis/model/trace.hpp"
#include "analysis/mpi/course.hpp"

// What made ranks wait. For a wait of length w, take the time since the waiter and its cause were last in
// step. In that time, d(c) is how much longer the cause spent in call path c, and T is the sum of these and
// of the cause's own waits. Then c costs w d(c) / T in the short term, and each of those waits is passed its
// share in the same way. If later waits have passed L to this one, c costs L d(c) / T in the long term.

namespace headroom {

/// Where the critical path may begin and end on a location.
struct PathEnds {
  ObjectIndex location = 0;
  Interval span;
  bool ends_mpi = false;  ///< the span ends as it calls MPI_Finalize
};

struct RunCourses {
  const LinkedRun& run;
  const Places& places;
  const std::vector<MpiSite>& sites;
  TimeScale seconds;
  bool is_thinned = false;
  TraceTime paused = 0;
  std::vector<Course> courses;  ///< by slot
  std::vector<PathEnds> ends;   ///< of the same locations
};

/// Collective. Adds the delay costs and the critical path of this rank's locations.
void add_delays_and_critical_path(RunCourses& run, MpiSummary& summary);

}  // namespace headroom
