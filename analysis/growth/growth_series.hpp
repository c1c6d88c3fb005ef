#pragma once

#include <string>
#include <vector>

#include "analysis/growth/growth_model.hpp"
#include "analysis/growth/rows.hpp"

// Gathers, from the tables of single runs, what one rank does at each number of ranks.

namespace headroom {

/// The repetitions at one number of ranks.
struct RankPoint {
  std::int64_t ranks = 0;
  Texts runs;
};

struct RankStudy {
  std::vector<RankPoint> points;  ///< by rising ranks; none if there are fewer than three
  double threads_per_rank = 1;
  bool is_preempted = false;  ///< in some run
};

/// The sound or preempted runs of the last run's build and CPU model, which have the number of threads per
/// rank that most rank counts have. Only the six largest counts are taken, and one rank only if it is needed.
RankStudy rank_study(const Tables& tables);

/// What a series is about, which decides its laws and the advice on it. `lone_messages` are those of a site
/// that only one rank calls, which is no halo exchange.
enum class GrowthTopic {
  work,
  messages,
  lone_messages,
  busiest_messages,
  other_calls,
  all_to_all,
  rooted,
  memory
};

struct GrowthSeries {
  GrowthSubject subject;
  GrowthTopic topic = GrowthTopic::work;
  GrowthMeasurements measured;
  double time_pct = absent;
  std::optional<std::int64_t> rank;  ///< the one that it is about in the largest run, if that is known
  /// It holds only if the call spans all ranks, and the runs do not show that.
  bool assumes_all_ranks = false;
};

/// The seconds that the mean rank computes in the largest run, over all its threads.
double computing_s(const Tables& tables, const RankStudy& study);

/// Those that are measured at every point, and are not 0 at the last. Their `series` is not yet set.
std::vector<GrowthSeries> growth_series(const Tables& tables, const RankStudy& study);

}  // namespace headroom
