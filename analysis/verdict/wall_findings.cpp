#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/loops/speedup.hpp"
#include "analysis/openmp/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/findings.hpp"

namespace headroom {
namespace {

struct WallAdvice {
  std::string_view kind;  ///< in `wall_places`, and of the finding
  const char* action;
  const char* activity;
  const char* hint;
};

constexpr auto wall_advice = std::to_array<WallAdvice>(
    {{"io", "Read and write less, or overlap it with work", "in I/O", ""},
     {"page_faults", "Touch less fresh memory", "in page faults",
      " Keep buffers instead of allocating them anew, or use huge pages."},
     {"system_calls", "Make fewer system calls", "in system calls", ""},
     {"memory", "Allocate and copy less memory", "allocating, copying and filling memory", ""},
     {"string", "Handle fewer strings", "in string functions", ""},
     {"sleep", "Sleep less, or wait less for other processes", "asleep, or waiting for a process or signal",
      ""},
     {"locks", "Let the threads wait less for each other", "waiting for locks or other threads", ""}});

}  // namespace

std::vector<Finding> wall_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time) {
  constexpr double smallest_share = 0.01;
  constexpr double shortest_s = 0.02;  // less may be one or two samples
  const std::vector<RegionRow> regions = tables.rows<RegionRow>(run.run);
  std::vector<Finding> findings;
  for (const WallPlaceRow& row : tables.rows<WallPlaceRow>(run.run)) {
    const auto* const advice = std::ranges::find(wall_advice, row.kind, &WallAdvice::kind);
    // Without a caller in user code, there is nothing to point at.
    if (advice == wall_advice.end() || row.call.empty()) continue;
    const bool is_waiting = row.kind == "locks";
    // Waits that the probe has timed are advised on with their regions.
    const auto is_timed = [&](const RegionRow& region) { return region.lock_s > row.seconds / 2; };
    if (is_waiting && (time.leaves_out_runtimes || std::ranges::any_of(regions, is_timed))) continue;
    // One thread that writes while the others wait for it holds up the run for all that time. Threads that
    // wait for a lock hold up nobody else.
    const double seconds = is_waiting || time.leaves_out_runtimes ? row.seconds : row.longest_s;
    const double share = std::min(seconds / time.whole_s, 1.0);
    if (!(share >= smallest_share) || seconds < shortest_s) continue;
    std::string evidence =
        fmt::format("{} ({:.3g} s) is spent {}", time.share_text(share), seconds, advice->activity);
    evidence += row.call.starts_with('[') ? "." : fmt::format(", most of it through {}.", row.call);
    if (seconds > 1.5 * row.seconds)
      evidence +=
          fmt::format(" That is on the thread that has most; the mean thread has {:.3g} s.", row.seconds);
    findings.push_back({.run = run.run,
                        .kind = row.kind,
                        .subject = row.module + ' ' + row.function,
                        .speedup = speedup_by_saving(share),
                        .action = advice->action,
                        .place = place_text(row.function, row.source, row.module),
                        .evidence = evidence + advice->hint,
                        .share_pct = 100 * share});
  }
  return findings;
}

}  // namespace headroom
