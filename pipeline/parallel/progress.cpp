#include "pipeline/parallel/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/text/table_text.hpp"
#include "io/text/terminal.hpp"

namespace headroom {

Progress::Progress(const Ranks& ranks, std::string work)
    : is_shown_(ranks.speaks_for_job()), work_(std::move(work)) {}

void Progress::report(double fraction_done) {
  using std::chrono::seconds;
  const Clock::duration elapsed = Clock::now() - start_;
  if (!is_shown_ || elapsed < next_) return;
  next_ = elapsed + std::clamp<Clock::duration>(elapsed / 2, seconds(2), seconds(30));
  print_message(fmt::format("{}: {:.0f}% after {} s", printable(work_), 100 * std::min(fraction_done, 1.0),
                            elapsed / seconds(1)));
}

}  // namespace headroom
