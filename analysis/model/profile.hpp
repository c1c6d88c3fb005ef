#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/diagnostic_codes.hpp"
#include "analysis/base/diagnostics.hpp"
#include "analysis/code/loop.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/model/call_tree.hpp"
#include "analysis/model/category.hpp"
#include "analysis/model/cpu_use.hpp"
#include "analysis/model/region_sums.hpp"
#include "analysis/model/samples.hpp"
#include "analysis/model/time_kind.hpp"

// Where one run's time went, whichever tool measured it: the input of every metric's formula.
// A member without a unit in its name is a time in the profile's own unit (Profile::seconds_per_unit).

namespace headroom {

struct ThreadProfile {
  int rank = 0;
  std::int64_t tid = 0;
  std::uint64_t samples = 0;
  CategoryTimes category_times{};
  std::optional<UseTimes> use_times;
  bool is_working = false;
  double system_s = absent;
  double kernel_s = absent;  ///< the same, if it is sampled and so among `category_times`
  double wait_s = absent;
  double waits = absent;
  double preempted_s = absent;
  /// Only of a driver: the share of its time in which the working threads of its rank do not run.
  std::optional<double> driving_alone_share;
};

/// Names a function.
struct FunctionPlace {
  std::string module;
  std::string build_id;
  std::string name;
  std::string symbol;
  Category category = Category::others;
  SourceSpan source;
  FunctionOrigin origin;
  std::string qualifier;  ///< tells it from others of its name; empty if the profile has none
};

/// Something else than the profile's time that its source measured by call path, such as visits.
struct CounterProfile {
  std::string name;
  std::string unit;
  double total = 0;
};

struct CounterAmounts {
  double self = 0;
  double total = 0;
};

struct FunctionProfile {
  FunctionPlace place;
  std::uint64_t samples = 0;
  double self = 0;
  double total = absent;  ///< with its callees; recursion counts once
  double spin = absent;   ///< part of `self`
  double overhead = absent;
  RankAmounts by_rank;    ///< of `self`
  double error = absent;  ///< the standard error of `self`
  // Where it is the innermost function of user code, or else the leaf.
  double kernel = absent;
  double blocked = absent;
  std::vector<CounterAmounts> counters;  ///< as in Profile::counters
};

/// An instruction of a hot function, or any sampled one.
struct SampledInstruction {
  std::uint64_t address = 0;
  std::string text;             ///< empty unless the function is hot
  std::string source_function;  ///< the innermost, if code is inlined
  std::string file;
  unsigned line = 0;
  unsigned outer_line = 0;  ///< in the function itself: for inlined code, that of the call
  Weight self;
};

struct FunctionBody {
  FunctionPlace function;
  std::vector<SampledInstruction> instructions;  ///< by address
};

struct CpuUsage {
  int cpus = 0;  ///< that the job was given; 0 if unknown
  /// Elapsed time by the number of CPUs that did effective work, rounded.
  std::map<int, double> seconds_at_level;
};

struct SampledLine {
  ListingLine line;
  std::uint64_t samples = 0;
};

/// What a loop is expected to gain from flags alone and from a change to its source, and what limits it now.
struct ExpectedGain {
  double speedup = absent;
  double low = absent;
  double high = absent;
  double source_speedup = absent;
  std::string bound;
};

struct LoopProfile {
  FunctionPlace function;
  Loop loop;
  std::string label;  ///< stands for the address of its header, if the source does not give that
  std::uint64_t parent_header = 0;  ///< 0 for none
  /// Its place among the loops that its function has from the same source function, sampled or not.
  unsigned ordinal = 0;
  unsigned siblings = 0;  ///< 0 if unknown
  std::uint64_t samples = 0;
  double self = 0;          ///< without child loops and callees
  double longest = absent;  ///< of `self`, on the thread that runs it longest
  double callee = absent;   ///< in functions that its own instructions call
  double total = absent;    ///< with child loops and callees
  std::string hottest_callee;
  Category hottest_callee_category = Category::others;
  double trips = absent;  ///< iterations of the machine loop in one instance
  LoopCost cost;
  std::vector<StreamCounts> streams_of_path;  ///< if the source counted the accesses, and `cost` has no score
  ExpectedGain expected;
  std::vector<SampledLine> listing;  ///< only for hot loops
};

/// An OpenMP parallel region; means over ranks.
struct RegionProfile {
  FunctionPlace function;
  double elapsed = 0;  ///< from fork to join; from samples, the work of the busiest thread
  double gain = 0;     ///< if all threads had equal work
  RegionSums sums;     ///< over `ranks`; empty unless the probe timed it
  int ranks = 1;
  bool is_imported = false;  ///< another tool timed it
  // Of a tool that kept only the sums over all instances.
  double instances = absent;
  double imbalance = absent;  ///< the busiest thread's work less the mean thread's
};

/// A barrier inside a region; means over ranks.
struct BarrierProfile {
  std::string region;
  std::string function;
  std::string source;
  double instances = 0;
  double wait_s = 0;  ///< of the mean thread
};

struct RankRegions {
  int rank = 0;
  int threads = 0;
  double unpaused_s = absent;
  double elapsed = 0;  ///< of all its regions
  double gain = 0;
  std::vector<RegionProfile> top;
};

struct UnitProfile {
  std::string module;
  CompileUnit unit;
  double self = 0;
};

/// Why figures of a kind cannot be given, as the report says it; empty where they can.
struct ProfileGaps {
  std::string time;         ///< anything that takes the weights for time
  std::string seconds;      ///< sampled time in seconds
  std::string all_threads;  ///< anything that compares threads or counts them
  std::string threads;      ///< anything about one thread: the profile has one that stands for all
  std::string categories;
  std::string loops;
  std::string cycle_model;
  std::string regions;
  bool lacks_ranks = false;  ///< so that even regions that were timed have no gain
};

/// A metric as the source tool printed it.
struct ReportedFigure {
  double value = absent;
  bool can_stand_in = false;  ///< for ours, where the source lacks the rows to compute that from
  /// The diagnostic that explains it, if ours differs. The code starts with "reported_".
  std::optional<DiagnosticCode> code;
  std::string explanation;
};

/// The source tool's own comparison with the first run of its experiment.
struct ReportedScaling {
  double reference_s = absent, speedup = absent, gap = absent;
};

struct Profile {
  double paused_s = 0;     ///< the mean over ranks
  bool has_phase = false;  ///< the total time is of a RunPhase; otherwise it includes any pauses
  double seconds_per_unit = absent;
  ProfileGaps gaps;

  std::vector<ThreadProfile> threads;
  /// Of the whole run, 0 to 1, where the source's are not those of the threads' times.
  std::optional<CategoryTimes> category_shares;
  std::vector<FunctionProfile> functions;
  std::vector<LoopProfile> loops;
  std::vector<RegionProfile> regions;
  std::vector<BarrierProfile> barriers;
  std::vector<RankRegions> rank_regions;
  double serial_work = absent;     ///< of the main thread outside regions and runtimes; the mean over ranks
  std::vector<UnitProfile> units;  ///< of user code
  CallTree calls;                  ///< finished, unless it is empty
  /// The ranks over which times are compared, in order; none if the time of some is not known.
  std::vector<int> counted_ranks;
  double truncated_stacks_pct = absent;
  bool has_blocked_time = false;  ///< in `calls`
  double unsampled_s = absent;    ///< on a CPU, and neither sampled nor known to be in the kernel
  std::vector<FunctionBody> bodies;
  CpuUsage usage;
  std::vector<EventTotal> events;
  std::vector<CounterProfile> counters;
  std::map<std::string, ReportedFigure, std::less<>> reported;  ///< by metric
  std::optional<ReportedScaling> reported_scaling;

  /// Of all threads.
  double total() const {
    double sum = 0;
    for (const ThreadProfile& thread : threads) {
      for (const double time : thread.category_times) sum += time;
    }
    return sum;
  }
};

}  // namespace headroom
