#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "analysis/base/diagnostics.hpp"
#include "analysis/model/cpu_trace.hpp"
#include "analysis/model/energy.hpp"
#include "analysis/model/events.hpp"
#include "analysis/model/gpu_usage.hpp"
#include "analysis/model/named_samples.hpp"
#include "analysis/model/profile.hpp"
#include "analysis/model/recorded_mpi.hpp"
#include "analysis/model/register_sample.hpp"
#include "analysis/model/sampled_run.hpp"

// The model in the middle. Importers fill a Measurement, whatever their format, and the stages make tables of
// it:
//
//   files -> Importer::read -> Measurement of some parts -> merge -> Measurement of the run -> stages ->
//   tables

namespace headroom {

struct CallPathProfile;

/// Facts about a run as a whole.
struct RunInfo {
  double elapsed_s = absent;
  double left_out_s = 0;                      ///< what the whole run took more; see RunPhase
  std::string elapsed_gap;                    ///< why that is unknown, or is not the run's time
  std::optional<std::int64_t> start_unix_ns;  ///< known only if all ranks are on the wall clock
  /// The code of the diagnostic that puts wall time and waiting in doubt; empty if none does.
  std::string doubt;
  /// Command, machine and so on, as text for the table `summary`, which leaves out empty values.
  std::map<std::string, std::string> summary;
  Diagnostics diagnostics;

  double whole_elapsed_s() const { return elapsed_gap.empty() ? elapsed_s + left_out_s : absent; }
  double undoubted_elapsed_s() const { return doubt.empty() && elapsed_gap.empty() ? elapsed_s : absent; }
  void serialize(auto& archive) {
    archive(elapsed_s, left_out_s, elapsed_gap, start_unix_ns, doubt, summary, diagnostics);
  }
};

/// What tells a working thread from a helper.
struct ThreadLoad {
  std::int64_t process = 0;
  std::uint64_t seniority = 0;  ///< of a process's busy threads, the one with the lowest is its main thread
  double time = 0;
  double samples = 0;
  CategoryTimes category_times{};  ///< parts of `time`
  bool runs_regions = false;       ///< of OpenMP
  bool io_may_be_mpi = false;  ///< the program uses MPI, and no call paths tell who polls in the C library
};

/// What a run ran on.
struct System {
  /// By host, when the node was booted; 0 if its files do not tell.
  std::map<std::string, std::int64_t> boot_unix_ns;
  std::optional<int> ranks;
  bool has_all_ranks = true;           ///< false if some left no usable file
  std::optional<int> working_threads;  ///< the most at one time, summed over ranks

  /// The threads that do the program's work, as indices in rising order. That takes 1% of the CPU time of the
  /// busiest, and five samples or a quarter of that time, which leaves out wrapper scripts and idle helpers.
  /// The busy progress threads of MPI libraries are left out too. Where samples tell when threads ran, the
  /// stage that finds drivers narrows this down further.
  static Indices working_among(const std::vector<ThreadLoad>& threads);

  void serialize(auto& archive) { archive(boot_unix_ns, ranks, has_all_ranks, working_threads); }
};

/// One sample in a binary that was found, valid during its visit.
struct CodeSample {
  CodeAddress code;
  std::uint32_t tid = 0;
  std::uint64_t period = 0;
  Counted counted = Counted::other;
  bool is_of_main_event = false;  ///< the densest that counts this; a sparser one repeats its count
  const RegisterSample* registers = nullptr;  ///< without the stack; null unless it has all general ones
  std::string_view stack;                     ///< the top of it
};
using CodeSampleSink = std::function<void(const CodeSample&)>;

/// All that is known of a run, or of some of its parts. What the source did not measure is empty.
struct Measurement {
  RunInfo info;
  System system;
  /// Those of the part that was read last, until the first stage has classed them and added them to
  /// `samples`.
  std::optional<Samples> raw_samples;
  /// Registers and stacks are too many to keep, so an importer hands them to this, if it is set.
  CodeSampleSink on_code_sample;
  std::optional<SampledRun> samples;
  std::vector<RecordedMpi> recorded_mpi;  ///< of the parts that this rank has read; they stay with it
  std::optional<MpiSummary> mpi;
  std::optional<NamedSamples> named_samples;
  std::shared_ptr<CallPathProfile> call_paths;
  /// Another tool's profile, or the one that the first stage makes of samples.
  std::optional<Profile> profile;
  // Of a trace, each rank has the threads that it owns.
  std::shared_ptr<Trace> trace;    ///< the raw records, for views
  std::string trace_gap;           ///< why a format that has views gives none
  std::shared_ptr<Events> events;  ///< of the threads of `trace`
  std::optional<CpuTrace> cpus;
  std::optional<GpuUsage> gpus;
  std::optional<Energy> energy;
  /// The run's tables from an earlier analysis, which stand in for all of the above.
  std::optional<Tables> stored;

  /// Adds other parts of the same run. The order of merging does not matter.
  void merge(Measurement&& other);
  /// Only a run of samples has several parts, so nothing else travels between ranks.
  void serialize(auto& archive) { archive(info, system, samples); }
};

}  // namespace headroom
