#pragma once

#include <vector>

#include "analysis/mpi/links.hpp"

namespace headroom {

/// For how many of a location's calls each analysed one stands, where only some were kept. The first calls
/// from a site stand for themselves, and the later ones make up the rest of the site's exact totals.
class CallWeights {
 public:
  CallWeights(const LinkedRun& run, const LinkedLocation& location, bool is_thinned);

  /// For what happens in the call.
  double by_time(CallIndex call) const { return call < by_time_.size() ? by_time_[call] : 1; }
  /// For what happens before it.
  double by_count(CallIndex call) const { return call < by_count_.size() ? by_count_[call] : 1; }
  bool are_all_one() const { return by_count_.empty(); }

  // These three are without MPI's start and end.
  TraceTime analysed = 0;
  TraceTime in_mpi = 0;
  TraceTime in_unknown_sites = 0;  ///< of which no kept call could be analysed

 private:
  std::vector<float> by_time_, by_count_;
};

}  // namespace headroom
