#include "stages/recording_facts.hpp"

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/runs/secrets.hpp"

namespace headroom {
namespace {

/// Secrets are masked while the words are still apart, since one may hold blanks.
std::string command_text(const Texts& words) { return joined(masked_words(words), " "); }

/// What follows "--" in perf's command line, or else the programs that ran.
std::string application_of(const perf::Features& features, const Samples& samples) {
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

std::map<std::string, std::string> header_summary(const perf::Features& features) {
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

}  // namespace

RecordingFacts recording_facts(const perf::Features& features,
                               const std::optional<recording::SideFile>& side_file, const Samples& samples) {
  RecordingFacts facts{.weighing_event = samples.weighing_event,
                       .unit = samples.unit,
                       .stack_source = samples.stack_source,
                       .includes_kernel = samples.includes_kernel,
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

}  // namespace headroom
