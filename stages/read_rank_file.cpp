#include "stages/read_rank_file.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/threads/launch_layout.hpp"
#include "analysis/threads/run_clock.hpp"
#include "io/perf/read_samples.hpp"
#include "io/text/number_ranges.hpp"
#include "stages/attribute.hpp"
#include "stages/probed_files.hpp"
#include "stages/recording_facts.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

std::optional<recording::SideFile> side_file_of(const InputPart& part, const fs::path& folder,
                                                Diagnostics& diagnostics) {
  if (part.rank == unknown_rank ||
      fs::path(part.path).filename() != recording::data_path(folder, part.rank).filename())
    return std::nullopt;
  const fs::path path = recording::side_file_path(folder, part.rank);
  try {
    return fs::exists(path) ? std::optional(recording::read_side_file(path)) : std::nullopt;
  } catch (const InputError& error) {
    diagnostics.add(Severity::warning, "damaged_side_file", error.what());
    return std::nullopt;
  }
}

/// Drops the threads of processes that belong to no rank, and returns the ranks of the others.
std::map<std::uint32_t, int> keep_ranks(const InputPart& part, Samples& samples) {
  auto rank_of_pid = ranks_of_processes(samples, std::nullopt);
  const bool holds_launch =
      std::ranges::any_of(rank_of_pid, [](const auto& entry) { return entry.second > 0; });
  const bool is_whole_run = holds_launch && part.is_only_part && part.rank == 0;
  if (part.rank != unknown_rank && !is_whole_run) rank_of_pid = ranks_of_processes(samples, part.rank);
  std::uint64_t dropped = 0;
  std::erase_if(samples.threads, [&](const SampledThread& thread) {
    if (rank_of_pid.contains(thread.pid)) return false;
    for (const SampleCount& count : thread.counts) dropped += count.weight.samples;
    return true;
  });
  if (std::ranges::any_of(rank_of_pid,
                          [&](const auto& entry) { return entry.second > std::max(part.rank, 0); })) {
    samples.diagnostics.add(
        Severity::note, "guessed_ranks",
        fmt::format("one recording holds all ranks, so they are numbered by their process ids; "
                    "the launcher's {} samples are left out",
                    dropped));
  }
  return rank_of_pid;
}

/// On the recording's own clock, which is `offset_ns` behind the named one.
std::optional<std::vector<TimeSpan>> windows_on(const SampleSelection& selection, const std::string& clock,
                                                std::uint64_t offset_ns) {
  if (!selection.windows) return std::nullopt;
  std::vector<TimeSpan> windows;
  for (const TimeSpan& window : selection.windows->at(clock)) {
    if (window.end_ns >= offset_ns)
      windows.push_back({std::max(window.begin_ns, offset_ns) - offset_ns, window.end_ns - offset_ns});
  }
  return windows;
}

/// With the core of each, which goes by its first CPU. Without a side file, all CPUs of the node.
std::map<int, int> allowed_cpus(const perf::Features& features,
                                const std::optional<recording::SideFile>& side_file) {
  std::map<int, int> core_of_cpu;
  for (const int cpu : cpus_of_list(side_file ? side_file->affinity : fmt::format("0-{}", features.cpus - 1)))
    core_of_cpu[cpu] = cpu;
  for (const std::string& list : features.core_cpus) {
    const std::vector<int> siblings = cpus_of_list(list);
    for (const int cpu : siblings) {
      if (core_of_cpu.contains(cpu)) core_of_cpu[cpu] = siblings.front();
    }
  }
  return core_of_cpu;
}

void add_rank_file(const InputPart& part, const perf::Survey& survey, BinaryFinder& binaries,
                   const ClassRules& rules, const SampleSelection& selection, SampledRun& run) {
  const fs::path folder = fs::absolute(part.path).parent_path();
  const perf::Features& features = survey.header.features;
  const std::int64_t recorded_unix_s = recording_unix_s(features.started_unix_s, part.path);
  const BinaryOf binary_of = [&](const MappedFile& file) -> FoundBinary& {
    return binaries.find(file, folder, recorded_unix_s);
  };
  Diagnostics diagnostics;
  const std::optional<recording::SideFile> side_file = side_file_of(part, folder, diagnostics);
  const std::string host = side_file ? side_file->host : features.host;
  const std::string clock = features.wall_clock_offset_ns ? "" : "host " + host;
  const std::uint64_t offset_ns = features.wall_clock_offset_ns.value_or(0);
  const ProbedFile probed(folder, side_file, diagnostics);

  Samples samples = perf::read_samples(
      survey, [&](const MappedFile& file) { return binary_of(file).call_frames(); },
      probed.unpaused(windows_on(selection, clock, offset_ns)));
  probed.amend(samples);
  samples.diagnostics.merge(diagnostics);
  const std::map<std::uint32_t, int> rank_of_pid = keep_ranks(part, samples);
  filter_counts(selection.filter, rank_of_pid, samples);
  for (SampledThread& thread : samples.threads) {
    if (!thread.seen.is_empty())
      thread.seen = {thread.seen.begin_ns + offset_ns, thread.seen.end_ns + offset_ns};
  }
  FileSamples file{samples, rank_of_pid, binary_of, clock};
  if (samples.unit == PeriodUnit::nanoseconds && survey.has_times && selection.filter.description.empty()) {
    file.replay = [&](ActivityTracker& tracker) {
      perf::replay_samples(survey, samples, [&](const TimedSample& sample) {
        if (probed.is_paused_at(sample.time_ns)) return;
        tracker.add(sample.pid, sample.tid, sample.leaf, sample.time_ns + offset_ns, sample.period);
      });
    };
  }
  attribute_samples(file, rules, run);
  probed.add_to(run, file, rules, offset_ns);

  // The samples are in; the rest of the file joins by the same rules as the files of other ranks.
  if (side_file && side_file->summary.contains("data_limit")) {
    samples.is_cut_short = true;
    samples.diagnostics.add(Severity::warning, "data_limit",
                            "the recording stopped at its data limit, so it shows only the start of the run");
  }
  SampledRun rest{.facts = recording_facts(features, side_file, samples),
                  .units = {samples.unit},
                  .filter = selection.filter.description,
                  .throttlings = samples.throttlings,
                  .lost_records = samples.lost_records,
                  .worst_lost_share = static_cast<double>(samples.lost_records) /
                                      static_cast<double>(samples.lost_records + samples.records + 1),
                  .is_cut_short = samples.is_cut_short,
                  .diagnostics = samples.diagnostics};
  rest.facts->rank = std::max(part.rank, 0);
  rest.facts->started_unix_s = recorded_unix_s;
  if (!rest.facts->cpu_id.empty()) rest.cpu_ids = {rest.facts->cpu_id};
  for (const EventTotal& event : samples.events) rest.events[{rest.events.size(), event.name}] = event.weight;
  std::set<int> ranks{rest.facts->rank};
  for (const SampledThread& thread : samples.threads) ranks.insert(rank_of_pid.at(thread.pid));
  for (const int rank : ranks) {
    RankSummary& summary = run.ranks[rank];
    summary.host = host;
    summary.clock = clock;
    summary.core_of_cpu = allowed_cpus(features, side_file);
    if (side_file) summary.ending = {side_file->exit_status, side_file->got_sigterm};
  }
  run.merge(std::move(rest));
}

}  // namespace

void read_rank_file(const InputPart& part, perf::LatestSurvey& surveys, BinaryFinder& binaries,
                    const ClassRules& rules, const SampleSelection& selection, SampledRun& run) {
  const perf::Survey* survey = nullptr;
  try {
    survey = &surveys.of(part.path);
  } catch (const InputError& error) {
    run.unreadable_files[part.path] = {part.rank, error.what()};
    return;
  }
  add_rank_file(part, *survey, binaries, rules, selection, run);
}

void check_run_is_usable(const RunInput& input, const SampledRun& run) {
  if (!run.facts) throw InputError("{}", run.unreadable_files.begin()->second.reason);
  if (run.units.size() > 1) {
    throw InputError(
        "the files of {} sampled different events, which cannot be added up; give each kind as a run of its "
        "own",
        input.path);
  }
  if (input.has_guessed_ranks && !ranks_overlap_in_time(run)) {
    throw InputError(
        "the recordings in {} did not run at the same time, so they are not the ranks of one run; "
        "give each as a RUN of its own, or put rank<R> in the names of those that belong together",
        input.path);
  }
}

}  // namespace headroom
