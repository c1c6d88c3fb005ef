#pragma once

#include <map>
#include <optional>
#include <string>

#include "stages/gpu_sessions.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// Ties the clocks of GPU captures to the timeline of their run.
class GpuClock {
 public:
  struct Tie {
    std::optional<std::int64_t> run_start_ns;  ///< on the capture's clock
    std::string obstacle;                      ///< why there is none
    bool is_of_another_launch = false;
  };

  GpuClock(const RunInput& input, const std::string& id, const Tables& tables);

  /// A run of GPU files alone starts with the earliest session, so give it each start before any tie.
  void start_no_later_than(std::int64_t unix_ns);
  /// The capture has operations.
  Tie tie(const GpuSession& session, const GpuCapture& capture);

 private:
  /// When a capture's clock stood at 0.
  struct Zero {
    std::optional<std::int64_t> unix_ns;
    std::string obstacle;  ///< why that is unknown
  };

  Zero zero_of(const GpuSession& session, const GpuCapture& capture);

  const RunInput& input_;
  double elapsed_s_;
  std::optional<std::int64_t> start_unix_ns_;
  std::optional<std::map<std::string, std::int64_t>> boot_of_host_;
};

}  // namespace headroom
