#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/probe/sample_writer.hpp"
#include "jobs/record/copied_stacks.hpp"
#include "jobs/record/perf_events.hpp"

namespace headroom::jobs {

/// Turns the kernel's records into a rank's samples. It keeps each process's code, to unwind their stacks.
class EventLog {
 public:
  explicit EventLog(probe::SampleWriter& writer) : writer_(writer) {}

  bool knows(std::uint32_t pid) const { return spaces_.contains(pid); }
  /// A process that runs already, as /proc shows it.
  void add_process(const probe::Origin& origin);
  /// Takes a process's mappings from /proc, since the kernel's records of them may have been lost.
  void add_mappings(const probe::Origin& origin);
  void forget(std::uint32_t pid) { spaces_.erase(pid); }

  void add_exec(const probe::Origin& origin, std::string_view comm_body);
  void add_mapping(const probe::Origin& origin, std::string_view mmap2_body);
  void add_sample(const probe::Origin& origin, std::string_view body, std::uint64_t period_ns);

  /// Those with samples or callers.
  std::vector<MappedFile> sampled_files() const;

 private:
  struct Mapping {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t file_offset = 0;
    std::uint64_t inode = 0;
    std::string path;
  };

  void map(const probe::Origin& origin, Mapping mapping);

  probe::SampleWriter& writer_;
  unsigned stack_samples_ = 0;
  std::map<std::uint32_t, AddressSpace> spaces_;
  std::map<std::pair<std::string, std::uint64_t>, CodeFile> files_;  ///< by path and inode
};

/// The fields that EventLog expects of a sample, and of one with a stack.
inline constexpr std::uint64_t plain_sample_fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
inline constexpr std::uint64_t stack_sample_fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

/// Of a record of an event with those fields. For a fork, it is the parent.
probe::Origin origin_of(const KernelRecord& record);

}  // namespace headroom::jobs
