#pragma once

#include <vector>

#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// Short threads or processes that follow each other, taken as one thread. Each of them has few samples or
/// none, but together they may do all the work.
struct Lane {
  ThreadSummary joined;  ///< as far as roles need it; between two members it counts as blocked
  std::vector<ThreadSummary*> members;
};

/// As many as there are such threads at once. None if they are few, or have under a tenth of the CPU time of
/// the busiest thread.
std::vector<Lane> lanes_of(RankSummary& rank);

/// From its start to its exit, or else all of its rank's time.
inline TimeSpan life_of(const ThreadSummary& thread, const RankSummary& rank) {
  return thread.has_lifetime ? thread.seen : rank.span;
}

/// Without the time that is left out.
inline std::uint64_t counted_life_ns(const ThreadSummary& thread, const RankSummary& rank) {
  return thread.has_lifetime ? thread.seen.length_ns() - thread.left_out_ns : rank.counted_ns();
}

/// The time for which 0, 1, 2, ... of the spans overlap, from the first one's begin to the last one's end.
std::vector<std::uint64_t> ns_by_overlap(const std::vector<TimeSpan>& spans);

}  // namespace headroom
