#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>

#include "analysis/model/resources.hpp"

namespace headroom::jobs {

/// Follows the resident memory of a rank's processes. The peak of any one process is the kernel's own, and
/// exact; that of several together is the most that a scan has seen.
class MemoryGauge {
 public:
  /// Made while the program is held, whose memory is still a copy of ours.
  MemoryGauge(pid_t program, std::uint64_t start_ns);

  /// `probe_bytes` is the resident part of the memory that we share with the probe.
  /// Scans take at most a hundredth of the time, so this may do nothing.
  void scan(std::span<const pid_t> processes, std::uint64_t probe_bytes);
  /// When the program has been waited for. Here, `probe_bytes` is the part that one thread uses.
  ResidentMemory finish(std::uint64_t end_ns, std::uint64_t probe_bytes);

 private:
  /// Counts `peak_bytes` for this moment, and `bytes` from now on.
  void note(std::uint64_t time_ns, std::uint64_t bytes, std::uint64_t peak_bytes);

  std::uint64_t start_ns_;
  std::uint64_t foreign_peak_bytes_;  ///< a peak up to this may be ours, or that of an earlier child
  std::uint64_t process_peak_bytes_ = 0;
  std::uint64_t latest_bytes_ = 0;
  std::uint64_t mapped_probe_bytes_ = 0;  ///< by the largest process, when last looked at
  std::uint64_t next_scan_ns_ = 0;
  ResidentMemory memory_{.step_ns = 6'250'000};
};

}  // namespace headroom::jobs
