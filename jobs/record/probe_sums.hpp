#pragma once

#include <map>
#include <vector>

#include "io/probe/probe_file.hpp"
#include "jobs/record/file_sums.hpp"
#include "jobs/record/mapped_code.hpp"
#include "jobs/record/probe_memory.hpp"

namespace headroom::jobs {

/// Gathers the probe's tallies and messages into a ProbeFile, whose size does not grow with the run's length.
class ProbeSums {
 public:
  explicit ProbeSums(const MappedCode& code) : code_(code) {}

  void add_image(std::uint32_t image, std::uint32_t pid) { pid_of_image_[image] = pid; }
  void add_tally(const probe::Tally& tally);
  void add_calls(const probe::CallBody& calls, const std::vector<Location>& callers);
  FileSums& files() { return files_; }
  /// Passes over the kinds of message that are not about ITT.
  void add_mark(const ProbeMessage& message);
  /// Shorter intervals than this would not be kept.
  std::uint64_t shortest_interval_ns() const { return shortest_interval_ns_; }

  probe::LocationIndex index_of_call(std::uint32_t image, std::uint64_t return_address) {
    return index_of(code_.locate(image, return_address - 1));
  }

  /// Call once.
  probe::ProbeFile finish(std::uint64_t end_ns);

 private:
  using CallKey = std::tuple<std::uint32_t, std::uint16_t, std::vector<probe::LocationIndex>>;
  struct Interval {
    probe::IntervalBody body;
    std::uint32_t tid = 0;
  };

  probe::LocationIndex index_of(Location location);
  CallSums& calls_of(const probe::TallyKey& key, const std::vector<Location>& callers);
  void keep_longest_intervals();
  std::string name_at(std::uint32_t image, std::uint64_t address) const;
  void list_regions();
  void list_calls();
  void list_marks();

  const MappedCode& code_;
  probe::ProbeFile file_;
  std::map<std::uint32_t, std::uint32_t> pid_of_image_;
  std::map<std::uint32_t, std::uint32_t> listed_files_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, probe::LocationIndex> listed_locations_;
  std::map<probe::TallyKey, Durations> tallies_;
  FileSums files_;
  std::map<CallKey, CallSums> calls_;
  std::map<probe::TallyKey, CallSums*> latest_calls_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::string> names_;
  std::vector<Interval> intervals_;
  std::uint64_t shortest_interval_ns_ = 0;
  std::vector<std::pair<std::uint64_t, bool>> pause_changes_;
};

}  // namespace headroom::jobs
