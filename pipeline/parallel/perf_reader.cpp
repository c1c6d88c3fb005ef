#include "pipeline/parallel/perf_reader.hpp"

#include <algorithm>
#include <set>

#include "analysis/estimates/estimate_tables.hpp"
#include "analysis/profile/profile_tables.hpp"
#include "analysis/profile/run_profile.hpp"
#include "analysis/threads/probe_tables.hpp"
#include "io/binary/debug_search.hpp"
#include "io/file/privacy.hpp"
#include "io/probe/probe_file.hpp"
#include "io/rules/class_rules.hpp"
#include "pipeline/cli/hotspot_arguments.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/model_loops.hpp"
#include "pipeline/parallel/progress.hpp"
#include "stages/deal.hpp"
#include "stages/inspect_code.hpp"
#include "stages/modelled_cpus.hpp"
#include "stages/read_rank_file.hpp"
#include "stages/source_excerpts.hpp"

namespace headroom {
namespace {

/// The results hold the names and instructions of the binaries, but none of the stack memory for which perf's
/// files are 0600. Our own probe is no secret, wherever it is installed.
void add_privacy(const std::vector<const InputPart*>& parts, const SampledRun& run) {
  for (const InputPart* part : parts) privacy_of_inputs().add_folders_above(part->path);
  for (const auto& [id, module] : run.modules) {
    for (const std::string& file :
         {module.binary, module.debug_files.separate, module.debug_files.supplement}) {
      if (!file.empty() && module.name != probe::library_name) privacy_of_inputs().add(file);
    }
  }
}

/// Split debug information holds the names of inlined functions and the flags. It can be thousands of files,
/// so one rank looks at them, and once for all runs that share a binary.
void add_privacy_of_split_files(const std::vector<SampledRun>& runs) {
  std::set<std::string> binaries;
  for (const SampledRun& run : runs) {
    for (const auto& [id, module] : run.modules) {
      if (module.debug_files.dwo_folders.empty() || module.name == probe::library_name) continue;
      if (!binaries.insert(module.binary).second) continue;
      for (const auto& [suffix, file] : debug_files_by_suffix(module.binary, module.debug_files))
        privacy_of_inputs().add(file);
    }
  }
}

/// Collective. Only the root gets the runs.
std::vector<SampledRun> read_rank_files(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                        const std::vector<SampleSelection>& selections,
                                        perf::LatestSurvey& surveys, const Arguments& arguments) {
  std::vector<std::pair<std::size_t, const InputPart*>> parts;
  std::vector<std::uint64_t> sizes;
  for (std::size_t run = 0; run < inputs.size(); ++run) {
    for (const InputPart& part : inputs[run].parts) {
      parts.emplace_back(run, &part);
      sizes.push_back(part.bytes);
    }
  }
  std::vector<SampledRun> runs(inputs.size());
  ranks.together([&] {
    const ClassRules rules = read_class_rules(arguments.value("rules").value_or(""));
    SearchFolders search(arguments.values("search"));
    // Each run has its own copies of the binaries, which are closed before the next.
    std::map<std::size_t, std::vector<const InputPart*>> share_by_run;
    for (const std::size_t index : share_of_rank(sizes, ranks.rank(), ranks.size()))
      share_by_run[parts[index].first].push_back(parts[index].second);
    for (const auto& [run, share] : share_by_run) {
      BinaryFinder binaries(search);
      for (const InputPart* part : share)
        read_rank_file(*part, surveys, binaries, rules, selections[run], runs[run]);
      add_privacy(share, runs[run]);
    }
  });
  reduce(ranks, runs, [](std::vector<SampledRun>& kept, std::vector<SampledRun>&& others) {
    for (std::size_t run = 0; run < kept.size(); ++run) kept[run].merge(std::move(others[run]));
  });
  return runs;
}

/// Collective. The runs again, with only the samples that pass the filter. Which times those are is known
/// only from the whole runs, which the root has.
std::vector<SampledRun> read_filtered(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                      const std::vector<SampledRun>& whole, const SampleFilter& filter,
                                      perf::LatestSurvey& surveys, const Arguments& arguments) {
  std::vector<WindowsByClock> windows;
  ranks.on_root([&] {
    for (const SampledRun& run : whole)
      windows.push_back(selected_times(run, filter, hotspot_options(arguments)));
  });
  broadcast(ranks, windows);
  std::vector<SampleSelection> selections;
  selections.reserve(windows.size());
  for (WindowsByClock& of_run : windows)
    selections.push_back({filter, filter.selects_times() ? std::optional(std::move(of_run)) : std::nullopt});
  return read_rank_files(ranks, inputs, selections, surveys, arguments);
}

/// Collective. Only the root gives the tasks and gets the results.
std::vector<InspectedCode> share_inspection(const Ranks& ranks, std::vector<InspectionTask> tasks,
                                            std::size_t run_count) {
  broadcast(ranks, tasks);
  std::vector<std::uint64_t> sizes(tasks.size());
  std::ranges::transform(tasks, sizes.begin(), &InspectionTask::size);
  std::vector<InspectedCode> code_of_run(run_count);
  Progress progress(ranks, fmt::format("analysing the code of {} functions", tasks.size()));
  ranks.together([&] {
    inspect_code(tasks, share_of_rank(sizes, ranks.rank(), ranks.size()), code_of_run,
                 [&](double share) { progress.report(share); });
  });
  reduce(ranks, code_of_run, [](std::vector<InspectedCode>& kept, std::vector<InspectedCode>&& others) {
    for (std::size_t run = 0; run < kept.size(); ++run) kept[run].merge(others[run]);
  });
  return code_of_run;
}

}  // namespace

std::vector<Tables> read_perf_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments) {
  CpuChoice choice;
  HotspotOptions options;
  SampleFilter filter;
  ranks.together([&] {
    choice = cpu_choice(arguments.value("cpu"), arguments.value("target"));
    options = hotspot_options(arguments);
    filter = sample_filter(arguments);
  });
  perf::LatestSurvey surveys;
  const std::vector<SampledRun> whole = read_rank_files(
      ranks, runs.inputs, std::vector<SampleSelection>(runs.inputs.size()), surveys, arguments);
  ranks.on_root([&] { add_privacy_of_split_files(whole); });
  const std::vector<SampledRun> filtered =
      filter.description.empty() ? std::vector<SampledRun>()
                                 : read_filtered(ranks, runs.inputs, whole, filter, surveys, arguments);
  const std::vector<SampledRun>& sampled = filter.description.empty() ? whole : filtered;

  std::vector<ModelledCpus> cpus;
  std::vector<InspectionTask> tasks;
  ranks.on_root([&] {
    for (std::size_t run = 0; run < sampled.size(); ++run) {
      check_run_is_usable(runs.inputs[run], sampled[run]);
      cpus.push_back(modelled_cpus(*sampled[run].facts, choice));
    }
    tasks = inspection_tasks(sampled, cpus);
  });
  const std::vector<InspectedCode> code = share_inspection(ranks, std::move(tasks), runs.inputs.size());
  const std::vector<estimates::ModelledRun> modelled =
      model_hot_loops(ranks, runs.inputs, sampled, code, cpus, surveys, arguments);

  std::vector<Tables> tables;
  ranks.on_root([&] {
    SearchFolders search(arguments.values("search"));
    for (std::size_t run = 0; run < sampled.size(); ++run) {
      const RunInput& input = runs.inputs[run];
      Profile profile = profile_of(sampled[run], whole[run], code[run]);
      describe_cpus(cpus[run], *sampled[run].facts, profile);
      const Tables estimates = estimates::estimate_run(runs.ids[run], modelled[run], profile);
      Tables& of_input = tables.emplace_back(
          profile_tables(runs.ids[run], {input.name, input.format, input.path}, std::move(profile), options));
      of_input.add(probe_tables(runs.ids[run], sampled[run], code[run], options));
      Diagnostics about_sources;
      of_input.add(estimates);
      const Table sources = source_excerpts(arguments.has("no-source") ? Tables() : of_input, search,
                                            sampled[run].facts->started_unix_s, about_sources);
      of_input.add(of_run(runs.ids[run], sources));
      of_input.add(of_run(runs.ids[run], about_sources.table()));
    }
  });
  return tables;
}

}  // namespace headroom
