#include "io/perf/rank_files.hpp"

#include <algorithm>
#include <iterator>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/model/time_windows.hpp"
#include "analysis/runs/secrets.hpp"
#include "io/file/privacy.hpp"
#include "io/perf/generated_code.hpp"
#include "io/perf/launch_layout.hpp"
#include "io/perf/read_registers.hpp"
#include "io/perf/read_samples.hpp"
#include "io/probe/probed_rank.hpp"
#include "io/text/number_ranges.hpp"

namespace headroom::perf {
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

/// Puts the ranks that MPI has told in place of guessed ones, if each has one of its own.
bool take_world_ranks(std::map<std::uint32_t, int>& rank_of_pid,
                      const std::map<std::uint32_t, int>& world_ranks) {
  std::map<int, int> told_of_guessed;
  std::set<int> told;
  for (const auto& [pid, rank] : world_ranks) {
    if (!rank_of_pid.contains(pid) || !told.insert(rank).second) return false;
    told_of_guessed[rank_of_pid.at(pid)] = rank;
  }
  const auto is_told = [&](const auto& entry) { return told_of_guessed.contains(entry.second); };
  if (!std::ranges::all_of(rank_of_pid, is_told)) return false;
  for (auto& [pid, rank] : rank_of_pid) rank = told_of_guessed.at(rank);
  return true;
}

/// Drops the threads of processes that belong to no rank, and returns the ranks of the others.
std::map<std::uint32_t, int> keep_ranks(const InputPart& part,
                                        const std::map<std::uint32_t, int>& world_ranks, Samples& samples) {
  auto rank_of_pid = ranks_of_processes(samples, std::nullopt);
  const bool holds_launch =
      std::ranges::any_of(rank_of_pid, [](const auto& entry) { return entry.second > 0; });
  const bool is_whole_run = holds_launch && part.is_only_part && part.rank == 0;
  if (part.rank != unknown_rank && !is_whole_run) rank_of_pid = ranks_of_processes(samples, part.rank);
  const bool are_told = is_whole_run && take_world_ranks(rank_of_pid, world_ranks);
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
        fmt::format("one recording holds all ranks{}; the launcher's {} samples are left out",
                    are_told ? "" : ", so they are numbered by their process ids", dropped));
  }
  return rank_of_pid;
}

/// With the core of each, which goes by its first CPU. Without a side file, all CPUs of the node.
std::map<int, int> allowed_cpus(const Features& features,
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

/// Secrets are masked while the words are still apart, since one may hold blanks.
std::string command_text(const Texts& words) { return joined(masked_words(words), " "); }

/// What follows "--" in perf's command line, or else the programs that ran.
std::string application_of(const Features& features, const Samples& samples) {
  const auto& words = features.command_line;
  if (const auto mark = std::ranges::find(words, "--"); mark != words.end())
    return command_text({mark + 1, words.end()});
  std::map<std::uint32_t, std::uint64_t> period_of_file;
  for (const SampledThread& thread : samples.threads) {
    for (const SampleCount& count : thread.counts)
      period_of_file[samples.locations[count.leaf].file] += count.weight.period;
  }
  std::pair<std::uint64_t, std::string> hottest;
  for (const auto& [file, period] : period_of_file) {
    if (samples.files[file].is_program) hottest = std::max(hottest, {period, samples.files[file].path});
  }
  return hottest.second;
}

std::map<std::string, std::string> header_summary(const Features& features) {
  std::map<std::string, std::string> summary{
      {"model_name", features.cpu_name},
      {"cache_size", features.last_level_cache},
      {"os_version", features.kernel.empty() ? "" : "Linux " + features.kernel},
      {"perf_version", features.perf_version}};
  if (features.started_unix_s != 0) summary["timestamp"] = utc_text(features.started_unix_s);
  if (!features.socket_cpus.empty() && !features.core_cpus.empty()) {
    const auto has_several = [](const std::string& cpus) {
      return cpus.find_first_of(",-") != std::string::npos;
    };
    summary["sockets"] = std::to_string(features.socket_cpus.size());
    summary["cores"] = std::to_string(features.core_cpus.size());
    summary["cores_per_socket"] = std::to_string(features.core_cpus.size() / features.socket_cpus.size());
    summary["hyperthreading"] = std::ranges::any_of(features.core_cpus, has_several) ? "on" : "off";
  }
  return summary;
}

/// What perf's header says, and what the side file adds or says better.
RecordingFacts recording_facts(const Features& features, const std::optional<recording::SideFile>& side_file,
                               const Samples& samples) {
  RecordingFacts facts{.weighing_event = samples.weighing_event,
                       .unit = samples.unit,
                       .stack_source = samples.stack_source,
                       .includes_kernel = samples.includes_kernel,
                       .includes_blocked = samples.blocked_log != nullptr,
                       .architecture = features.architecture,
                       .cpu_id = features.cpu_id,
                       .summary = header_summary(features)};
  if (!side_file) {
    facts.summary["application"] = application_of(features, samples);
    return facts;
  }
  facts.launched_ranks = side_file->ranks;
  if (!side_file->cpu_id.empty()) facts.cpu_id = side_file->cpu_id;
  facts.vector_bits = side_file->vector_bits;
  facts.summary["application"] = command_text(side_file->command);
  facts.summary["affinity"] = side_file->affinity;
  for (const auto& [key, value] : side_file->summary) {
    if (!value.empty()) facts.summary[key] = value;
  }
  return facts;
}

void add_facts(const InputPart& part, const Features& features,
               const std::optional<recording::SideFile>& side_file, const Samples& samples, SampledRun& run) {
  SampledRun rest{.facts = recording_facts(features, side_file, samples),
                  .units = {samples.unit},
                  .throttlings = samples.throttlings,
                  .lost_records = samples.lost_records,
                  .worst_lost_share = static_cast<double>(samples.lost_records) /
                                      static_cast<double>(samples.lost_records + samples.records + 1),
                  .is_cut_short = samples.is_cut_short,
                  .diagnostics = samples.diagnostics};
  rest.facts->rank = std::max(part.rank, 0);
  rest.facts->started_unix_s = samples.recorded_unix_s;
  if (!rest.facts->cpu_id.empty()) rest.cpu_ids = {rest.facts->cpu_id};
  for (const EventTotal& event : samples.events) rest.events[{rest.events.size(), event.name}] = event.weight;
  RankSummary summary{.host = side_file ? side_file->host : features.host,
                      .core_of_cpu = allowed_cpus(features, side_file),
                      .clock = samples.clock};
  if (side_file) summary.ending = {side_file->exit_status, side_file->got_sigterm};
  if (side_file && samples.ranks.size() == 1) summary.hardware_counts = side_file->counts;
  for (const int rank : samples.ranks) rest.ranks[rank] = summary;
  run.merge(std::move(rest));
}

std::vector<TimeSpan> shifted(std::vector<TimeSpan> spans, std::uint64_t offset_ns) {
  for (TimeSpan& span : spans) span = {span.begin_ns + offset_ns, span.end_ns + offset_ns};
  return spans;
}

bool is_plausible(const Calibration& calibration) {
  const auto is_positive = [](const AccessCosts& costs) {
    return std::min({costs.working_set_bytes, costs.read_ns, costs.copy_ns, costs.random_ns}) > 0;
  };
  return calibration.clock_ghz > 0 && !calibration.costs.empty() &&
         std::ranges::all_of(calibration.costs, is_positive);
}

}  // namespace

std::vector<TimeSpan> pauses_of_ranks(const std::vector<InputPart>& parts) {
  constexpr int most_ranks = 256;
  std::vector<TimeSpan> pauses;
  if (parts.size() < 2) return pauses;
  for (const InputPart& part : parts) {
    const fs::path path = recording::probe_file_path(fs::path(part.path).parent_path(), part.rank);
    try {
      const std::vector<TimeSpan> own =
          fs::exists(path) ? probe::read_probe_file(path).pauses : std::vector<TimeSpan>();
      const auto offset_ns =
          own.empty() ? std::nullopt : read_header(part.path).features.wall_clock_offset_ns;
      if (offset_ns) std::ranges::copy(shifted(own, *offset_ns), std::back_inserter(pauses));
    } catch (const InputError&) {
      break;  // read_rank_files() tells of it
    }
    if (pauses.empty() || part.rank + 1 >= most_ranks) break;
  }
  return TimeWindows(std::move(pauses)).spans();
}

void read_rank_files(const InputPart& part, const std::vector<TimeSpan>& pauses_of_run,
                     const SampleFilter& filter, Binaries& binaries, Measurement& into) {
  SampledRun& run = into.samples ? *into.samples : into.samples.emplace();
  // The results hold none of the stack memory for which perf's files are 0600.
  privacy_of_inputs().add_folders_above(part.path);
  const fs::path folder = fs::absolute(part.path).parent_path();
  Diagnostics diagnostics;
  const std::optional<recording::SideFile> side_file = side_file_of(part, folder, diagnostics);
  if (side_file && side_file->calibration && is_plausible(*side_file->calibration))
    run.merge({.calibration = {{part.rank, *side_file->calibration}}});

  Survey survey;
  try {
    survey = survey_recording(part.path);
  } catch (const InputError& error) {
    run.unreadable_files[part.path] = {part.rank, error.what()};
    into.system.boot_unix_ns.try_emplace("");
    return;
  }
  const Features& features = survey.header.features;
  const std::uint64_t offset_ns = features.wall_clock_offset_ns.value_or(0);
  std::int64_t& boot_ns = into.system.boot_unix_ns[features.host];
  if (features.counts_from_boot && offset_ns < GpuCapture::latest_ns)
    boot_ns = std::max(boot_ns, static_cast<std::int64_t>(offset_ns));

  const std::int64_t recorded_unix_s = recording_unix_s(features.started_unix_s, part.path);
  const auto binary_of = [&](const MappedFile& file) -> Binary& {
    return binaries.find(file, folder, recorded_unix_s).binary;
  };
  const probe::ProbedRankReader probed(folder, side_file, diagnostics);
  const std::map<std::uint32_t, int> world_ranks = probed.world_ranks();
  SampleRequest request{.call_frames_of =
                            [&](const MappedFile& file) {
                              Binary& binary = binary_of(file);
                              return binary.elf ? &binary.cached<CallFrames>(binary.elf->image()) : nullptr;
                            },
                        .wants_timeline = true,
                        .wants_log = filter.selects_times() || !filter.within.empty() ||
                                     !probed.pauses().empty() || !pauses_of_run.empty() ||
                                     !world_ranks.empty()};
  if (into.on_code_sample && RegisterReader::finds_any_in(survey))
    request.visit = RegisterReader(survey, binary_of, into.on_code_sample);

  Samples& samples = into.raw_samples.emplace(read_samples(survey, request));
  samples.folder = folder;
  samples.recorded_unix_s = recorded_unix_s;
  samples.clock =
      features.wall_clock_offset_ns ? "" : "host " + (side_file ? side_file->host : features.host);
  samples.clock_offset_ns = offset_ns;
  samples.pauses = shifted(probed.pauses(), offset_ns);
  if (features.wall_clock_offset_ns) samples.pauses_of_run = pauses_of_run;
  name_generated_code(part.path, side_file ? side_file->host : features.host, !side_file, binaries, samples);
  probed.amend(samples);
  if (side_file && side_file->summary.contains("data_limit")) {
    samples.is_cut_short = true;
    diagnostics.add(Severity::warning, "data_limit",
                    "the recording stopped at its data limit, so it shows only the start of the run");
  }
  samples.diagnostics.merge(diagnostics);
  const std::map<std::uint32_t, int> rank_of_pid = keep_ranks(part, world_ranks, samples);
  samples.ranks = {std::max(part.rank, 0)};
  for (SampledThread& thread : samples.threads) {
    samples.ranks.insert(thread.rank = rank_of_pid.at(thread.pid));
    if (!thread.seen.is_empty())
      thread.seen = {thread.seen.begin_ns + offset_ns, thread.seen.end_ns + offset_ns};
  }
  probed.add_to(run.probed, into.recorded_mpi, rank_of_pid, binaries, samples);
  add_facts(part, features, side_file, samples, run);
}

}  // namespace headroom::perf
