#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "pipeline/parallel/ranks.hpp"

namespace headroom {

/// Tells on standard error how far a piece of work has come: from the root, after two seconds, and then at
/// growing intervals, so that quick work is silent and a job's log stays short.
class Progress {
 public:
  Progress(const Ranks& ranks, std::string work);
  /// For a command that runs in one process.
  explicit Progress(std::string work) : Progress(Ranks(), std::move(work)) {}

  /// Cheap enough to call for every block or row.
  void report(double fraction_done);

 private:
  using Clock = std::chrono::steady_clock;

  bool is_shown_;
  std::string work_;
  Clock::time_point start_ = Clock::now();
  Clock::duration next_ = std::chrono::seconds(2);
};

}  // namespace headroom
