#pragma once

#include <map>
#include <optional>
#include <string>

namespace headroom {

/// What the recorder saw of the end of a rank's program.
struct RankEnding {
  std::optional<int> exit_status;  ///< none while the program runs, and after the recorder was killed
  bool got_sigterm = false;

  void serialize(auto& archive) { archive(exit_status, got_sigterm); }
};

/// Such as "rank 1 ended with status 7; 63 other ranks got SIGTERM". Empty if no rank is known to have
/// failed. A launcher ends all ranks when one fails. So those that failed by themselves come first, and of
/// several statuses the rarest.
std::string failures_text(const std::map<int, RankEnding>& endings);

}  // namespace headroom
