#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/options.hpp"
#include "analysis/model/probed_run.hpp"
#include "analysis/model/profile.hpp"

namespace headroom {

/// Samples whose call paths another tool has already unwound and named. Times are in the unit of the run's
/// Profile, and instants are nanoseconds from the start of the run.
struct NamedSamples {
  /// A function, one inlined copy of it, or a loop.
  struct Frame {
    FunctionPlace place;  ///< without its category
    FrameKind kind = FrameKind::function;
    double total = absent;  ///< if the source gives that in place of stacks
  };

  /// A sampled stack.
  struct Site {
    std::vector<std::uint32_t> frames;  ///< the outermost first; not empty
    std::uint32_t charged = 0;          ///< the frame to which the source charges the time
    CpuUse use = CpuUse::effective;
    std::string file;
    unsigned line = 0;
  };

  struct Span {
    double begin = 0;
    double end = 0;
  };

  /// One sample, or all those of a site if the source has summed them.
  struct Sample {
    std::uint32_t site = 0;
    std::uint32_t thread = 0;
    double time = 0;
    Span span;  ///< in which that CPU time was spent
  };

  struct Thread {
    std::int64_t pid = 0;
    std::int64_t tid = 0;
    double wait = absent;
    double waits = absent;
  };

  struct UsageSpan {
    Span span;
    int level = 0;
  };

  struct Region {
    FunctionPlace place;
    int team = 0;  ///< 0 if unknown
    std::vector<Span> instances;
  };

  /// The time of something other than a function, such as a module.
  struct GroupRow {
    std::string name;
    double time = 0;
  };

  std::vector<Frame> frames;
  std::vector<Site> sites;
  std::vector<Sample> samples;
  std::vector<Thread> threads;
  bool is_summed = false;  ///< over threads and time, with the source's own choice of frames
  bool has_stacks = false;
  bool has_cpu_use = false;

  std::vector<UsageSpan> usage;
  std::optional<UsageThresholds> thresholds;
  std::map<UsageClass, double> effective_by_usage;  ///< if the source has summed that
  std::vector<Region> regions;
  MarkedTimes marked;
  std::string grouping;  ///< of `groups`
  std::vector<GroupRow> groups;
};

}  // namespace headroom
