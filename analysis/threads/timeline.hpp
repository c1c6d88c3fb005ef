#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/model/profile.hpp"
#include "analysis/model/trace.hpp"
#include "analysis/threads/track.hpp"

// The timeline of a run, from samples or from events:
//
//   each rank's ThreadTracks -> one TimelineLayout -> each rank's TimelineSums -> one RunTimeline -> tables

namespace headroom {

struct TrackNames {
  std::map<TrackLabel, std::string> texts;
  std::map<TrackLabel, CodeAddress> code;  ///< of sampled functions, which are named once all are known

  TrackLabel label_of(const std::string& text);
  TrackLabel label_of(const CodeAddress& function);
  void serialize(auto& archive) { archive(texts, code); }
};

/// The working threads of some of a run's ranks, each in bins of its own.
struct ThreadTracks {
  struct Thread {
    int rank = 0;
    std::int64_t tid = 0;  ///< of the first thread of its lane; not 0
    bool is_first_of_lane = true;
    std::string clock;
    TrackSums sums;
  };

  std::vector<Thread> threads;
  TrackNames names;
  std::map<std::string, TimeSpan> spans;  ///< of the run on each clock; they cover the threads
  unsigned fewest_bin_bits = 0;           ///< that the data supports
  // These two are the same on all ranks.
  std::size_t most_cells = 1 << 18;  ///< rows times bins
  bool wants_usage = false;          ///< which needs nanoseconds, and bins no wider than `most_activity_bins`
};

/// The rows of a timeline, from some of a run's ranks.
struct TimelineSums {
  struct Row {
    int last_rank = 0;
    int threads = 0;
    TrackSums sums;
    TrackSums usage;  ///< in the bins of `timeline_usage`

    void add(Row&& other);
    void serialize(auto& archive) { archive(last_rank, threads, sums, usage); }
  };
  std::map<std::pair<int, std::int64_t>, Row> rows;  ///< by first rank, and tid or 0
  TrackNames names;

  void merge(TimelineSums&& other);
  void serialize(auto& archive) { archive(rows, names); }
};

struct RunTimeline {
  TimelineSums sums;
  std::vector<std::uint64_t> edges;  ///< of the bins, in ticks from the start of the run
  TimeScale seconds{TimeUnit::nanoseconds, TimeUnit::seconds};
  std::int64_t step_pct = 5;                      ///< to which shares are rounded
  std::map<TrackLabel, FunctionPlace> functions;  ///< those that have no text in `sums.names`

  // The CPU usage has bins of its own.
  Reals usage_edges_s;
  Reals effective_cpus;
};

/// The bins and rows of a run's timeline: one row a working thread; above 1,024 of them, one a rank, or one
/// for a few neighbouring ranks. The layouts of a run's parts merge into that of the run.
class TimelineLayout {
 public:
  TimelineLayout() = default;
  explicit TimelineLayout(const ThreadTracks& part);
  void merge(TimelineLayout&& other);

  TimelineSums sums_of(ThreadTracks part) const;
  /// From the sums of all parts.
  RunTimeline timeline_of(TimelineSums sums) const;

  void serialize(auto& archive) {
    archive(spans_, ranks_, lanes_, fewest_bin_bits_, most_cells_, has_usage_);
  }

 private:
  unsigned bin_bits() const;

  std::map<std::string, TimeSpan> spans_;
  std::set<int> ranks_;
  std::size_t lanes_ = 0;
  unsigned fewest_bin_bits_ = 0;
  std::size_t most_cells_ = 0;
  bool has_usage_ = false;
};

/// The tables `timeline` and `timeline_usage`, without their `run` column. The timeline's `functions` get the
/// qualifiers that they have among `qualified`.
Table timeline_table(const RunTimeline& timeline, const std::vector<FunctionProfile>& qualified = {});
Table timeline_usage_table(const RunTimeline& timeline);

}  // namespace headroom
