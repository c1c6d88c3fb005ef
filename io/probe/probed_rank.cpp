#include "io/probe/probed_rank.hpp"

#include <algorithm>
#include <utility>

#include "analysis/base/error.hpp"
#include "analysis/model/sampled_state.hpp"
#include "io/probe/recorded_mpi_reader.hpp"
#include "io/probe/sample_events.hpp"

namespace headroom::probe {
namespace {

/// A thread that was last looked at before its end is taken to have gone on as it began, if that was most of
/// its life. The rest of its time, neither on a CPU nor ready for one, it was blocked.
std::optional<SchedulingTimes> scheduling_of(const ThreadCounts& counts, const TimeSpan& life) {
  if (life.is_empty() || counts.until_ns <= life.begin_ns) return std::nullopt;
  const std::uint64_t seen_ns = counts.until_ns - life.begin_ns;
  const double scale =
      std::max(static_cast<double>(life.end_ns - life.begin_ns) / static_cast<double>(seen_ns), 1.0);
  if (scale > 2) return std::nullopt;
  const auto scaled = [&](std::uint64_t ns) {
    return static_cast<std::uint64_t>(scale * static_cast<double>(ns));
  };
  const std::uint64_t rest_ns = seen_ns - std::min(seen_ns, counts.on_cpu_ns + counts.preempted_ns);
  return SchedulingTimes{scaled(counts.on_cpu_ns), scaled(counts.preempted_ns),
                         counts.waits > 0 ? scaled(rest_ns) : 0, counts.waits};
}

/// Whether the samples in the kernel stand for more time than the threads ran without any samples.
bool has_most_kernel_time(const Samples& samples) {
  double sampled_ns = 0;
  double unsampled_ns = 0;
  for (const SampledThread& thread : samples.threads) {
    if (!thread.scheduling) continue;
    unsampled_ns += as_real(thread.scheduling->on_cpu_ns);
    for (const SampleCount& count : thread.counts) {
      unsampled_ns -= as_real(count.weight.period);
      if (is_in_kernel(state_of_module(samples.files[samples.locations[count.leaf].file].path)))
        sampled_ns += as_real(count.weight.period);
    }
  }
  return sampled_ns > std::max(unsampled_ns, 0.0);
}

/// Our files have events for the kernel and for blocked time even if nothing could sample them. Perf events
/// see only user mode, and only the probe sees blocked time.
void leave_out_unseen_states(std::string_view sampler, bool has_probe, Samples& samples) {
  if (!samples.blocked_log) return;
  if (sampler == perf_sampler || sampler.starts_with(user_timer_sampler) ||
      (sampler.ends_with(and_perf_sampler) && !has_most_kernel_time(samples)))
    samples.includes_kernel = false;
  const auto has_no_waits = [](const SampledThread& thread) { return thread.blocked_counts.empty(); };
  if (sampler == perf_sampler && !has_probe && std::ranges::all_of(samples.threads, has_no_waits))
    samples.blocked_log.reset();
}

void add_marks(const ProbeFile& file, const std::map<std::uint32_t, int>& rank_of_pid,
               std::uint64_t offset_ns, ProbedRun& probed) {
  for (const Marked& marked : file.marked) {
    if (!rank_of_pid.contains(marked.pid)) continue;
    (marked.is_frame ? probed.frames[marked.domain][duration_bin(marked.durations.longest_ns)]
                     : probed.tasks[{marked.domain, marked.name}]) += marked.durations;
  }
  const auto add = [&](const TimeSpan& span, int rank, std::uint32_t tid, MarkKind kind,
                       const std::string& name) {
    probed.intervals.push_back(
        {span.end_ns - span.begin_ns, span.begin_ns + offset_ns, rank, tid, kind, name});
  };
  for (const MarkedInterval& interval : file.intervals) {
    if (!rank_of_pid.contains(interval.pid)) continue;
    add(interval.span, rank_of_pid.at(interval.pid), interval.tid,
        interval.is_frame ? MarkKind::frame : MarkKind::task,
        interval.is_frame ? interval.domain : interval.name);
  }
  for (auto& [rank, summary] : probed.ranks) {
    for (const TimeSpan& pause : file.pauses) {
      summary.paused_ns += pause.end_ns - pause.begin_ns;
      add(pause, rank, 0, MarkKind::pause, "paused");
    }
  }
}

void add_probed_regions(const ProbeFile& file, const std::map<std::uint32_t, int>& rank_of_pid,
                        const std::vector<ProbedPlace>& places, ProbedRun& probed) {
  for (const Region& region : file.regions) {
    // Of an instance that never ended, as in a program that exits from within, only work is known.
    if (!rank_of_pid.contains(region.pid) || region.sums.instances_by_bin.empty()) continue;
    ProbedRank& rank = probed.ranks.at(rank_of_pid.at(region.pid));
    probed.regions[places[region.location]] += region.sums;
    rank.top_regions[places[region.location]] += region.sums;
    rank.all_regions += region.sums;
  }
  for (auto& [number, rank] : probed.ranks) rank.all_regions.ns_by_working_threads.clear();
  for (const Barrier& barrier : file.barriers) {
    if (rank_of_pid.contains(barrier.pid))
      probed.barriers[{places[barrier.region], places[barrier.location], barrier.team_size}] += barrier.waits;
  }
}

/// The more ranks a run has, the fewer files of each keep their names, so that the run's stay bounded.
void add_resources(const ProbeFile& file, int rank, int ranks, ProbedRun& run) {
  if (file.memory.peak_bytes == 0 && !file.counts_all_files) return;
  const int most_names = std::max(1'000'000 / std::max(ranks, 1), 8);
  RankResources& used = run.resources[rank] = {.memory = file.memory, .has_all_files = file.counts_all_files};
  FileUse others;
  for (int names = 0; const auto& [path, use] : file.used_files) {
    used.files += use;
    if (path == other_files_name || ++names > most_names) {
      others += use;
    } else {
      run.files[path] += {use, 1};
    }
  }
  if (others.calls > 0) run.files[std::string(other_files_name)] += {others, 1};
}

/// By the samples in a program, into which it may be linked, or in its usual library.
bool has_sampled_mpi(const Samples& samples, Binaries& binaries) {
  std::vector<Binary*> binary_of_file(samples.files.size());
  for (const auto& [index, offset] : samples.locations) {
    const MappedFile& file = samples.files[index];
    Binary*& binary = binary_of_file[index];
    if (!binary && (file.is_program || file.base_name().starts_with("libmpi")))
      binary = &binaries.find(file, samples.folder, samples.recorded_unix_s).binary;
    if (!binary) continue;
    const std::string_view name = binary->place_of_offset(offset).function->symbol;
    if (name.starts_with("PMPI_") || name.starts_with("MPI_Init")) return true;
  }
  return false;
}

}  // namespace

ProbedRankReader::ProbedRankReader(const std::filesystem::path& folder,
                                   const std::optional<recording::SideFile>& side_file,
                                   Diagnostics& diagnostics) {
  if (!side_file) return;
  rank_ = side_file->rank;
  mpi_events_path_ = recording::mpi_events_path(folder, rank_);
  launched_ranks_ = side_file->ranks;
  if (const auto sampler = side_file->summary.find(sampler_key); sampler != side_file->summary.end())
    sampler_ = sampler->second;
  if (!side_file->exit_status) unfinished_rank_ = side_file->rank;
  if (const auto reason = side_file->summary.find(recording::why_no_perf_key);
      reason != side_file->summary.end()) {
    diagnostics.add(
        Severity::note, "timer_sampling",
        fmt::format("the samples come from CPU timers, not from perf ({}). They are no denser than the "
                    "kernel's tick, usually 100 to 1,000 a second, and miss what ran before the probe was "
                    "loaded or without it, such as static programs",
                    reason->second));
  }
  const std::filesystem::path path = recording::probe_file_path(folder, side_file->rank);
  try {
    if (std::filesystem::exists(path)) file_ = read_probe_file(path);
  } catch (const InputError& error) {
    diagnostics.add(Severity::warning, "damaged_probe_file",
                    fmt::format("{}; its waits, files, memory, tasks and pauses are left out", error.what()));
  }
  if (file_.unseen_threads > 0) {
    diagnostics.add(Severity::warning, "unseen_threads",
                    "there were more threads at once than the probe had room for. Their waits and tasks are "
                    "missing, and without perf their samples too",
                    file_.unseen_threads);
  }
  if (file_.lost_sums > 0) {
    diagnostics.add(Severity::warning, "lost_probe_sums",
                    "the probe had no room for all that it timed, so some waits or tasks are missing, and "
                    "OpenMP regions are estimated from samples",
                    file_.lost_sums);
  }
}

std::map<std::uint32_t, int> ProbedRankReader::world_ranks() const {
  std::map<std::uint32_t, int> rank_of_pid;
  if (!file_.mpi) return rank_of_pid;
  for (const MpiProcessSums& process : file_.mpi->processes) rank_of_pid[process.pid] = process.rank;
  return rank_of_pid;
}

void ProbedRankReader::amend(Samples& samples) const {
  // perf outlives a recorder that is killed, and leaves a file that looks whole.
  if (unfinished_rank_ && !std::exchange(samples.is_cut_short, true)) {
    samples.diagnostics.add(Severity::warning, "cut_short",
                            fmt::format("rank {} was not recorded to its end: the "
                                        "profile covers only its start, and the run has no elapsed time",
                                        *unfinished_rank_));
  }
  std::vector<bool> is_probe;
  is_probe.reserve(samples.files.size());
  for (const MappedFile& file : samples.files) is_probe.push_back(file.base_name() == library_name);
  for (std::vector<std::uint32_t>& path : samples.call_paths)
    std::erase_if(path, [&](std::uint32_t caller) { return is_probe[samples.locations[caller].file]; });

  for (const ThreadCounts& counts : file_.threads) {
    const auto ids_of = [](const auto& thread) { return std::pair(thread.pid, thread.tid); };
    const auto thread = std::ranges::lower_bound(samples.threads, ids_of(counts), {}, ids_of);
    if (thread != samples.threads.end() && ids_of(*thread) == ids_of(counts) && !thread->scheduling)
      thread->scheduling = scheduling_of(counts, thread->seen);
  }
  leave_out_unseen_states(sampler_, file_.probed_processes > 0, samples);
}

void ProbedRankReader::add_to(ProbedRun& run, std::vector<RecordedMpi>& mpi,
                              const std::map<std::uint32_t, int>& rank_of_pid, Binaries& binaries,
                              Samples& samples) const {
  add_resources(file_, rank_, launched_ranks_, run);
  if (file_.mpi && file_.mpi->processes.empty() && !file_.mpi->has_unknown_library &&
      has_sampled_mpi(samples, binaries)) {
    samples.diagnostics.add(Severity::warning, "unseen_mpi",
                            "the program uses MPI, but the probe did not see MPI_Init return, as when MPI is "
                            "linked statically. Only samples tell of its time in MPI");
  }
  if (file_.probed_processes == 0) return;
  const auto first_file = static_cast<std::uint32_t>(samples.files.size());
  samples.files.insert(samples.files.end(), file_.files.begin(), file_.files.end());
  samples.probed_locations = file_.locations.size();
  std::vector<Binary*> binary_of_file(file_.files.size());
  std::vector<ProbedPlace> places;
  for (const auto& [file, offset] : file_.locations) {
    samples.locations.push_back({first_file + file, offset});
    Binary*& binary = binary_of_file[file];
    if (!binary) binary = &binaries.find(file_.files[file], samples.folder, samples.recorded_unix_s).binary;
    const Binary::Place place = binary->place_of_offset(offset);
    places.push_back({binary->id, place.function->begin, place.address});
  }

  if (file_.mpi) {
    std::ranges::move(recorded_mpi_of(*file_.mpi, mpi_events_path_, rank_of_pid, places,
                                      samples.clock_offset_ns, samples.diagnostics),
                      std::back_inserter(mpi));
  }
  ProbedRun probed;
  for (const auto& [pid, rank] : rank_of_pid)
    probed.ranks[rank].has_all_sums = file_.unseen_threads == 0 && file_.lost_sums == 0;
  add_probed_regions(file_, rank_of_pid, places, probed);
  add_marks(file_, rank_of_pid, samples.clock_offset_ns, probed);
  run.merge(std::move(probed));
  // Starting MPI makes hundreds of these, which are the same on every rank, so the key is seldom copied.
  ProbedCall key;
  for (const Calls& calls : file_.calls) {
    if (calls.pid != 0 && !rank_of_pid.contains(calls.pid)) continue;
    key.kind = calls.kind;
    key.function = calls.function;
    key.callers.clear();
    for (const LocationIndex caller : calls.callers) key.callers.push_back(places[caller]);
    run.calls[key] += {calls.durations, calls.bytes};
  }
}

}  // namespace headroom::probe
