#include "pipeline/parallel/perf_reader.hpp"

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/calls/call_stacks.hpp"
#include "io/binary/debug_search.hpp"
#include "io/file/privacy.hpp"
#include "io/probe/probe_file.hpp"
#include "io/rules/class_rules.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/model_loops.hpp"
#include "pipeline/parallel/progress.hpp"
#include "stages/deal.hpp"
#include "stages/inspect_code.hpp"
#include "stages/modelled_cpus.hpp"
#include "stages/read_rank_file.hpp"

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

/// rocprofv3 counts from the node's boot. 0 for a host whose recording does not tell.
std::map<std::string, std::int64_t> boot_times(const RunInput& input) {
  std::map<std::string, std::int64_t> boot_of_host;
  for (const InputPart& part : input.files) {
    try {
      const perf::Features features = perf::read_header(part.path).features;
      std::int64_t& boot_ns = boot_of_host[features.host];
      if (features.wall_clock_offset_ns && *features.wall_clock_offset_ns < GpuCapture::latest_ns &&
          features.counts_from_boot)
        boot_ns = static_cast<std::int64_t>(*features.wall_clock_offset_ns);
    } catch (const InputError&) {
      boot_of_host[""] = 0;
    }
  }
  return boot_of_host;
}

/// Collective. Only the root gets the runs.
std::vector<SampledRun> read_rank_files(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                        const std::vector<SampleSelection>& selections,
                                        perf::LatestSurvey& surveys, const AnalysisOptions& options) {
  std::vector<std::pair<std::size_t, const InputPart*>> parts;
  std::vector<std::uint64_t> sizes;
  for (std::size_t run = 0; run < inputs.size(); ++run) {
    for (const InputPart& part : inputs[run].files) {
      parts.emplace_back(run, &part);
      sizes.push_back(part.bytes);
    }
  }
  std::vector<SampledRun> runs(inputs.size());
  ranks.together([&] {
    const ClassRules rules = read_class_rules(options.rules_file);
    SearchFolders search(options.search_folders);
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
  for (SampledRun& run : runs) weigh_stacks(run);
  return runs;
}

/// Collective. The runs again, with only the samples that pass the filter. Which times those are is known
/// only from the whole runs, which the root has.
std::vector<SampledRun> read_filtered(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                      const std::vector<SampledRun>& whole, const SampleFilter& filter,
                                      perf::LatestSurvey& surveys, const AnalysisOptions& options) {
  std::vector<WindowsByClock> windows;
  ranks.on_root([&] {
    for (const SampledRun& run : whole) windows.push_back(selected_times(run, filter, options.hotspots));
  });
  broadcast(ranks, windows);
  std::vector<SampleSelection> selections;
  selections.reserve(windows.size());
  for (WindowsByClock& of_run : windows)
    selections.push_back({filter, filter.selects_times() ? std::optional(std::move(of_run)) : std::nullopt});
  return read_rank_files(ranks, inputs, selections, surveys, options);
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

std::vector<Tables> read_perf_runs(const Ranks& ranks, const RunsToRead& runs,
                                   const AnalysisOptions& options) {
  CpuChoice choice;
  const SampleFilter& filter = options.filter;
  ranks.together([&] { choice = cpu_choice(options.cpu, options.target_cpu); });
  perf::LatestSurvey surveys;
  std::vector<SampledRun> whole =
      read_rank_files(ranks, runs.inputs, std::vector<SampleSelection>(runs.inputs.size()), surveys, options);
  ranks.on_root([&] { add_privacy_of_split_files(whole); });
  std::vector<SampledRun> filtered = filter.description.empty()
                                         ? std::vector<SampledRun>()
                                         : read_filtered(ranks, runs.inputs, whole, filter, surveys, options);
  std::vector<SampledRun>& sampled = filter.description.empty() ? whole : filtered;

  std::vector<ModelledCpus> cpus;
  std::vector<InspectionTask> tasks;
  ranks.on_root([&] {
    for (std::size_t run = 0; run < sampled.size(); ++run) {
      check_run_is_usable(runs.inputs[run], sampled[run]);
      cpus.push_back(modelled_cpus(*sampled[run].facts, choice));
    }
    tasks = inspection_tasks(sampled, cpus);
  });
  std::vector<InspectedCode> code = share_inspection(ranks, std::move(tasks), runs.inputs.size());
  const std::vector<estimates::ModelledRun> modelled =
      model_hot_loops(ranks, runs.inputs, sampled, code, cpus, surveys, options);

  std::vector<Tables> tables;
  ranks.on_root([&] {
    for (std::size_t index = 0; index < sampled.size(); ++index) {
      Run run{.id = runs.ids[index],
              .input = runs.inputs[index],
              .cpus = cpus[index],
              .code = std::move(code[index]),
              .hot_loops = modelled[index]};
      run.measured.samples = std::move(sampled[index]);
      run.measured.system.boot_unix_ns = boot_times(run.input);
      if (!filter.description.empty()) run.unfiltered = std::move(whole[index]);
      tables.push_back(analyse_run(std::move(run), options, runs.importers));
    }
  });
  return tables;
}

}  // namespace headroom
