#pragma once

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// The nanoseconds in each bin of a timeline's rows, from some of a run's ranks.
struct TimelineSums {
  struct Row {
    int last_rank = 0;
    int threads = 0;
    std::array<std::vector<std::uint64_t>, 4> ns;                  ///< by Activity, and then alive
    std::map<std::string, std::vector<std::uint64_t>> ns_by_call;  ///< of MPI

    void add_to_call(const std::string& call, const std::vector<std::uint64_t>& more_ns);
    void serialize(auto& archive) { archive(last_rank, threads, ns, ns_by_call); }
  };
  std::map<std::pair<int, std::uint32_t>, Row> rows;  ///< by first rank, and tid or 0

  void merge(TimelineSums&& other);
  void serialize(auto& archive) { archive(rows); }
};

/// The bins and rows of a run's timeline: one row a working thread; above 1,024 of them, one a rank, or one
/// for a few neighbouring ranks. The layouts of a run's parts merge into that of the run.
class TimelineLayout {
 public:
  TimelineLayout() = default;
  explicit TimelineLayout(const SampledRun& part);
  void merge(TimelineLayout&& other);

  /// Moves the activity out of the threads of one part.
  TimelineSums take_activity(SampledRun& part) const;
  /// From the sums of all parts.
  Timeline timeline_of(TimelineSums sums) const;

  void serialize(auto& archive) { archive(spans_, ranks_, working_threads_, has_activity_); }

 private:
  std::map<std::string, TimeSpan> spans_;
  std::vector<int> ranks_;  ///< sorted
  std::size_t working_threads_ = 0;
  bool has_activity_ = false;
};

/// For rows that hold seconds: drops those without threads, turns the rest into shares, and sums the usage.
void finish_timeline(Timeline& timeline);

/// The tables `timeline` and `timeline_usage`, without their `run` column.
Table timeline_table(const Timeline& timeline);
Table timeline_usage_table(const Timeline& timeline);

}  // namespace headroom
