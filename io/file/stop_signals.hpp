#pragma once

#include <csignal>
#include <string>

namespace headroom {

/// From now on, a signal that ends the process first removes the files that are RemovedOnStop, and a write
/// past `ulimit -f` fails with an error. Ignored signals stay ignored, and started programs inherit nothing.
void stop_cleanly_on_signals(bool prints_the_cause);

/// While it lives, such a signal waits. For a few system calls that must all happen, or none; not nested.
class StopDeferred {
 public:
  StopDeferred();
  ~StopDeferred();
  StopDeferred(const StopDeferred&) = delete;
  StopDeferred& operator=(const StopDeferred&) = delete;

 private:
  sigset_t original_{};
};

/// While it lives, such a signal removes the file at `path`.
class RemovedOnStop {
 public:
  explicit RemovedOnStop(std::string path);
  ~RemovedOnStop();
  RemovedOnStop(const RemovedOnStop&) = delete;
  RemovedOnStop& operator=(const RemovedOnStop&) = delete;

 private:
  std::string path_;
};

}  // namespace headroom
