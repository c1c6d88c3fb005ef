#include "pipeline/parallel/by_parts.hpp"

#include <algorithm>

#include "analysis/calls/call_stacks.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "pipeline/parallel/recorded_waits.hpp"
#include "pipeline/parallel/sum_timeline.hpp"
#include "stages/classify_samples.hpp"
#include "stages/model_loops.hpp"

namespace headroom {
namespace {

// What is not reading, in the bytes of samples that take as long.
constexpr std::uint64_t work_of_a_part = 300'000;
constexpr std::uint64_t work_of_code = 30'000'000;
constexpr std::uint64_t work_of_tables = 10'000'000;

template <class Task>
std::vector<std::uint64_t> sizes_of(const std::vector<Task>& tasks) {
  std::vector<std::uint64_t> sizes(tasks.size());
  std::ranges::transform(tasks, sizes.begin(), &Task::size);
  return sizes;
}

/// Collective. All give the tasks, and the root gets the result of each.
template <class Task, class Work>
auto share_tasks(const Ranks& team, const std::string& title, const std::vector<Task>& tasks, Work work) {
  std::map<std::size_t, std::invoke_result_t<Work, const Task&>> results;
  const std::vector<std::size_t> share = share_of_rank(sizes_of(tasks), team.rank(), team.size());
  Progress progress(team, title);
  team.together([&] {
    for (const std::size_t index : share) {
      progress.report(as_real(results.size()) / as_real(share.size()));
      results[index] = work(tasks[index]);
    }
  });
  return gather_in_order(team, std::move(results));
}

/// Collective. `around(index, count, read)` must call `read` to read the part with that index.
void read_parts(const Ranks& team, Importer& importer, Run& run, const auto& around) {
  const std::vector<InputPart> parts = importer.parts(run.input);
  std::vector<std::uint64_t> sizes;
  sizes.reserve(parts.size());
  for (const InputPart& part : parts) sizes.push_back(work_of_a_part + part.bytes);
  team.together([&] {
    for (const std::size_t index : share_of_rank(sizes, team.rank(), team.size()))
      around(index, parts.size(), [&] { importer.read(run.input, parts[index], run.measured); });
  });
}

/// The stages for samples that the ranks of a team share. All methods are collective.
class SamplesOnTeam {
 public:
  SamplesOnTeam(const Ranks& team, Run& run, Binaries& binaries, const AnalysisOptions& options,
                const ClassRules& rules)
      : team_(team),
        run_(run),
        binaries_(binaries),
        options_(options),
        rules_(rules),
        classifier_(binaries, rules, options.filter, run.measured) {}

  /// Leaves the run's Measurement and its timeline on the root.
  void read(Importer& importer) {
    Measurement& measured = run_.measured;
    read_parts(team_, importer, run_, [&](std::size_t index, std::size_t count, const auto& read_part) {
      measured.on_code_sample = evidence_gatherer(index, count, binaries_, rules_, evidence_);
      read_part();
      measured.on_code_sample = nullptr;
      classifier_.add_part(count);
    });
    run_.timeline = sum_timeline(team_, std::move(classifier_.tracks));
    if (classifier_.unfiltered) {
      reduce(team_, *classifier_.unfiltered);
      run_.unfiltered = std::move(classifier_.unfiltered);
    }
    if (options_.filter.selects_times()) {
      WindowsByClock windows;
      team_.on_root([&] { windows = selected_times(*run_.unfiltered, options_.filter, options_.hotspots); });
      broadcast(team_, windows);
      team_.together([&] { classifier_.add_waiting_parts(windows); });
    }
    reduce(team_, measured);
  }

  CodeContext inspect_code(const CpuChoice& choice) {
    CodeContext context;
    std::vector<InspectionTask> tasks;
    const std::set<ProbedPlace> mpi_sites = mpi_call_sites(team_, classifier_.recorded_ranks);
    team_.on_root([&] {
      SampledRun& samples = *run_.measured.samples;
      check_run_is_usable(run_.input, samples);
      weigh_stacks(samples);
      run_.cpus = modelled_cpus(*samples.facts, choice);
      context = {samples.modules, run_.cpus, samples.total().period};
      tasks = inspection_tasks(samples, mpi_sites);
    });
    broadcast(team_, context);
    broadcast(team_, tasks);
    std::vector<InspectedFunction> inspected =
        share_tasks(team_, fmt::format("analysing the code of {} functions", tasks.size()), tasks,
                    [&](const InspectionTask& task) { return inspect_function(task, context, binaries_); });
    for (std::size_t index = 0; index < inspected.size(); ++index)
      run_.code[tasks[index].function] = std::move(inspected[index]);
    return context;
  }

  void model_loops(const CodeContext& context) {
    std::vector<HotLoop> loops;
    team_.on_root([&] { loops = hot_loops(*run_.measured.samples, run_.code); });
    broadcast(team_, loops);
    const std::vector<int> modellers = assign_by_size(sizes_of(loops), team_.size());
    std::vector<std::map<std::size_t, estimates::LoopEvidence>> outgoing(team_.size());
    for (std::size_t index = 0; index < loops.size(); ++index) {
      if (auto found = evidence_.extract(loops[index].key))
        outgoing[modellers[index]][index] = std::move(found.mapped());
    }
    evidence_.clear();
    for (auto& received : all_to_all(team_, std::move(outgoing))) {
      for (auto& [index, evidence] : received) loops[index].observed.evidence.merge(std::move(evidence));
    }
    std::vector<estimates::LoopModel> models =
        share_tasks(team_, fmt::format("modelling {} loops", loops.size()), loops,
                    [&](const HotLoop& loop) { return model_hot_loop(loop, context, binaries_); });
    if (!team_.is_root()) return;
    const SampledRun& samples = *run_.measured.samples;
    run_.hot_loops = {.target = run_.cpus.target,
                      .is_x86 = samples.facts->architecture == "x86_64",
                      .resident_bytes = largest_resident_bytes(samples)};
    if (samples.calibration) run_.hot_loops.calibration = samples.calibration->second;
    for (std::size_t index = 0; index < loops.size(); ++index) {
      const SampledModule& module = context.modules.at(loops[index].key.module);
      run_.hot_loops.loops.push_back({module.name, module.build_id, loops[index].loop.header,
                                      loops[index].unit, std::move(models[index])});
    }
  }

  void analyse_mpi() { analyse_recorded_mpi(team_, std::exchange(classifier_.recorded_ranks, {}), run_); }

 private:
  const Ranks& team_;
  Run& run_;
  Binaries& binaries_;
  const AnalysisOptions& options_;
  const ClassRules& rules_;
  SampleClassifier classifier_;
  EvidenceOfLoops evidence_;  ///< from this rank's parts
};

}  // namespace

RunWork PartsDriver::work_of(const RunInput& input) const {
  const Importer& importer = importers_.of(input);
  const std::size_t parts = importer.parts(input).size();
  RunWork work{work_of_tables, importer.format().content == Content::samples ? work_of_code : 0};
  (parts > 1 ? work.shared : work.serial) += input.bytes() + parts * work_of_a_part;
  return work;
}

void PartsDriver::read(const Ranks& team, Run& run) {
  Importer& importer = importers_.of(run.input);
  if (importer.format().content != Content::samples) {
    read_parts(team, importer, run, [](std::size_t, std::size_t, const auto& read) { read(); });
    return reduce(team, run.measured);
  }
  CpuChoice cpus;
  std::optional<SamplesOnTeam> samples;
  team.together([&] {
    cpus = cpu_choice(options_.cpu, options_.target_cpu);
    if (!rules_) rules_ = read_class_rules(options_.rules_file);
    samples.emplace(team, run, importers_.binaries(), options_, *rules_);
  });
  samples->read(importer);
  samples->model_loops(samples->inspect_code(cpus));
  samples->analyse_mpi();
  importers_.binaries().end_run();
}

}  // namespace headroom
