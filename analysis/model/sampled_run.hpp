#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/code/debug_files.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/model/calibration.hpp"
#include "analysis/model/call_tree.hpp"
#include "analysis/model/category.hpp"
#include "analysis/model/cpu_use.hpp"
#include "analysis/model/hardware_counts.hpp"
#include "analysis/model/probed_run.hpp"
#include "analysis/model/rank_endings.hpp"
#include "analysis/model/run_phase.hpp"
#include "analysis/model/samples.hpp"
#include "analysis/model/time_kind.hpp"
#include "analysis/model/time_series.hpp"

// The samples of one run with their functions named: what ranks make of their files, and merge.
// Keys depend on content alone and sums are integers, so the order of merging does not matter.

namespace headroom {

/// Stands for all the code of a module that lies in no known function.
inline constexpr std::uint64_t no_function = UINT64_MAX;

struct SampledModule {
  std::string name;
  std::string build_id;
  std::string binary;  ///< where to read it; empty if it was not found
  DebugFiles debug_files;
  std::string problem;  ///< why it was not found, or why it may be the wrong one

  auto operator<=>(const SampledModule&) const = default;
  void serialize(auto& archive) { archive(name, build_id, binary, debug_files, problem); }
};

struct SampledFunction {
  std::string symbol;
  std::string name;
  Category category = Category::others;
  bool has_loops_analysed = false;
  FunctionOrigin origin;  ///< as far as its symbol tells
  std::map<std::uint64_t, Weight> self_by_address;

  std::uint64_t spin_period = 0;
  std::uint64_t overhead_period = 0;
  std::uint64_t longest_period = 0;  ///< of self time, on the thread that has most
  // Of the samples that have it as their innermost function of user code, or else as their leaf.
  std::uint64_t kernel_period = 0;
  std::uint64_t blocked_period = 0;

  // These are set once the run is merged (analysis/calls/call_stacks.hpp).
  double stack_scale = 1;  ///< makes the stacks that end in it add up to its self time
  /// The same where small functions share their stacks, so that all stacks add up to the run's time.
  double shared_stack_scale = 1;
  double callee_period = 0;  ///< of the stacks on which it is a caller, and not the leaf

  Weight self() const;
  void serialize(auto& archive) {
    archive(symbol, name, category, has_loops_analysed, origin, self_by_address, spin_period, overhead_period,
            longest_period, kernel_period, blocked_period);
  }
};

struct CallSite {
  CodeAddress function;
  std::uint64_t address = 0;  ///< inside the call instruction

  auto operator<=>(const CallSite&) const = default;
  void serialize(auto& archive) { archive(function, address); }
};

/// What a thread did over time; the rest of its life it was not running the program.
enum class Activity { work, mpi, runtime };
using ActivitySeries = std::array<TimeSeries, 3>;
inline constexpr std::size_t most_activity_bins = 256;
/// As fine as the samples for two minutes, and 30 ms for an hour.
inline constexpr std::size_t most_usage_bins = 1 << 17;

/// A time estimated from samples, in periods.
struct Estimate {
  double value = 0;
  double variance = 0;

  void serialize(auto& archive) { archive(value, variance); }
};

struct ThreadSummary {
  Weight self;
  CategoryTimes category_periods{};
  UseTimes use_periods{};
  ActivitySeries activity;  ///< until the roles are known
  // Its sampled time, on a CPU or blocked: in MPI, in OpenMP and on locks, and in the rest.
  std::uint64_t in_mpi_ns = 0;
  std::uint64_t in_runtime_ns = 0;
  std::uint64_t useful_ns = 0;
  /// Time outside the parallel runtimes, by the function that holds the OpenMP region's body.
  std::map<CodeAddress, Estimate> regions;
  std::map<CodeAddress, std::uint64_t>
      hottest_functions;  ///< the self time of a few, until the roles are known
  TimeSpan seen;
  std::uint64_t left_out_ns = 0;  ///< as in SampledThread
  bool has_lifetime = false;
  bool has_started_others =
      false;  ///< it is the main thread of a process with more threads, or with children
  std::optional<SchedulingTimes> scheduling;
  /// Part of `self` if the kernel was sampled. Otherwise the rest of its time on a CPU, if it has had enough
  /// samples to tell that.
  std::optional<std::uint64_t> kernel_ns;
  // When it was blocked in a stall (is_stall), and on locks; until the roles are known.
  TimeSeries stalls;
  TimeSeries lock_waits;
  // Its role in the rank (analysis/threads/working_threads.hpp).
  bool is_working = false;
  std::optional<double> share_as_driver;
  double stalled_alone_ns = 0;  ///< of a driver: while all working threads wait for a lock or are absent
  /// Short threads that follow each other share a lane, and count as one. It is the tid of the first; else 0.
  std::uint32_t lane = 0;

  void serialize(auto& archive) {
    archive(self, category_periods, use_periods, regions, seen, left_out_ns, has_lifetime, has_started_others,
            scheduling, kernel_ns, in_mpi_ns, in_runtime_ns, useful_ns, is_working, share_as_driver, lane);
  }
};

struct RankSummary {
  std::string host;
  std::map<int, int> core_of_cpu;  ///< for the CPUs that it may use; empty if unknown
  /// Whose clock its times are on: empty for the wall clock, which all nodes share, else its host.
  std::string clock;
  TimeSpan span;
  std::uint64_t left_out_ns = 0;  ///< of `span`; see RunPhase
  /// The rest, if any is left out. It is kept until the rank's timeline is made.
  std::vector<TimeSpan> counted;
  RankEnding ending;
  std::optional<HardwareCounts> hardware_counts;
  bool is_selected = false;                        ///< a thread of it passes the filter
  std::map<std::uint32_t, ThreadSummary> threads;  ///< by tid
  /// In nanoseconds. It adds up to the span times the most working threads at once, which is at least 1.
  KindTimes wall_times{};

  std::uint64_t counted_ns() const { return span.length_ns() - left_out_ns; }
  void serialize(auto& archive) {
    archive(host, core_of_cpu, clock, span, left_out_ns, ending, hardware_counts, is_selected, threads,
            wall_times);
  }
};

/// How and where a rank was recorded.
struct RecordingFacts {
  int rank = 0;
  int launched_ranks = 0;  ///< 0 if unknown
  std::string weighing_event;
  PeriodUnit unit = PeriodUnit::nanoseconds;
  StackSource stack_source = StackSource::none;
  bool includes_kernel = false;
  bool includes_blocked = false;
  std::string architecture;
  std::string cpu_id;
  unsigned vector_bits = 0;
  std::int64_t started_unix_s = 0;
  std::map<std::string, std::string> summary;

  void serialize(auto& archive) {
    archive(rank, launched_ranks, weighing_event, unit, stack_source, includes_kernel, includes_blocked,
            architecture, cpu_id, vector_bits, started_unix_s, summary);
  }
};

/// The wall time of one kind that a function causes, in nanoseconds.
struct CausedTime {
  std::uint64_t all_ns = 0;
  std::uint64_t blocked_ns = 0;
  std::uint64_t longest_ns = 0;  ///< on the thread that has most
  /// By the address in the function, and the function that it calls there.
  std::map<std::pair<std::uint64_t, CodeAddress>, std::uint64_t> ns_by_call;

  void merge(const CausedTime& other);
  void serialize(auto& archive) { archive(all_ns, blocked_ns, longest_ns, ns_by_call); }
};

struct UnreadableFile {
  int rank = 0;  ///< negative if unknown
  std::string reason;

  void serialize(auto& archive) { archive(rank, reason); }
};

struct SampledRun {
  std::optional<RecordingFacts> facts;  ///< of the lowest rank; none if no file could be read
  std::set<PeriodUnit> units;
  std::optional<std::pair<int, Calibration>> calibration;  ///< the lowest rank that has one, and that
  std::set<std::string> cpu_ids;
  std::map<int, RankSummary> ranks;
  std::map<ModuleId, SampledModule> modules;
  std::map<CodeAddress, SampledFunction> functions;  ///< by first address; callers are among them
  /// The sums are the stack samples as they were taken. Each rank's times are as it would have them on its
  /// own.
  CallTree stacks;
  CallTree flat_profile;    ///< a node for each function, with each rank's self time and no sums
  bool has_stacks = false;  ///< set once the run is merged
  bool has_rank_without_stacks = false;
  std::map<std::string, TimeSeries> effective_by_clock;          ///< of all threads
  std::map<std::pair<std::size_t, std::string>, Weight> events;  ///< by place in the recording, and name
  /// The ranks' `wall_times` other than computing, by the innermost function of user code or else the leaf.
  std::map<std::pair<TimeKind, CodeAddress>, CausedTime> caused_times;
  ProbedRun probed;
  RunPhase phase;

  std::string filter;  ///< the options that selected its samples; empty if it has all
  std::uint64_t throttlings = 0;
  std::uint64_t lost_records = 0;
  double worst_lost_share = 0;  ///< of one file's records
  bool is_cut_short = false;
  std::map<std::string, UnreadableFile> unreadable_files;  ///< by path
  Diagnostics diagnostics;

  /// The two must hold different ranks.
  void merge(SampledRun&& other);
  Weight total() const;
  /// The probe's sums leave out pauses, but know no other selection.
  bool matches_probe_sums() const { return filter.empty() && phase.function.empty(); }

  void serialize(auto& archive) {
    archive(facts, units, calibration, cpu_ids, ranks, modules, functions, stacks, flat_profile,
            has_rank_without_stacks, effective_by_clock, events, caused_times, probed, phase, filter,
            throttlings, lost_records, worst_lost_share, is_cut_short, unreadable_files, diagnostics);
  }
};

}  // namespace headroom
