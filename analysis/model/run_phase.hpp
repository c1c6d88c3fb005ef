#pragma once

#include <map>
#include <set>
#include <string>

#include "analysis/model/time_series.hpp"

namespace headroom {

/// What is known of the part of a run that counts: the time that is not paused and, if a function is named,
/// under that function. Samples outside it are gone before anything is summed up.
struct RunPhase {
  std::string function;
  bool has_seen_function = false;
  std::set<std::string> near_names;  ///< from the files that lack the function
  /// Of a rank's time in the function, the largest share that the samples leave open.
  double unseen_share = 0;
  bool has_short_stretches = false;                    ///< too short to place samples in
  std::map<std::string, TimeSeries> counted_by_clock;  ///< summed over the ranks that leave time out

  void merge(RunPhase&& other);
  void serialize(auto& archive) {
    archive(function, has_seen_function, near_names, unseen_share, has_short_stretches, counted_by_clock);
  }
};

}  // namespace headroom
