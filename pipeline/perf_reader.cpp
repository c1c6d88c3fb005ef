#include "pipeline/perf_reader.hpp"

#include <algorithm>

#include "analysis/hotspots/profile_tables.hpp"
#include "analysis/hotspots/run_profile.hpp"
#include "io/rules/category_rules.hpp"
#include "pipeline/collectives.hpp"
#include "stages/deal.hpp"
#include "stages/inspect_code.hpp"
#include "stages/modelled_cpus.hpp"
#include "stages/read_rank_file.hpp"
#include "stages/source_excerpts.hpp"

namespace headroom {
namespace {

/// Collective. Only the root gets the runs.
std::vector<SampledRun> read_rank_files(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                        const Arguments& arguments) {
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
    const std::vector<CategoryRule> rules = read_category_rules(arguments.value("categories").value_or(""));
    SearchFolders search(arguments.values("search"));
    BinaryFinder binaries(search);
    for (const std::size_t index : share_of_rank(sizes, ranks.rank(), ranks.size()))
      read_rank_file(*parts[index].second, binaries, rules, runs[parts[index].first]);
  });
  reduce(ranks, runs, [](std::vector<SampledRun>& kept, std::vector<SampledRun>&& others) {
    for (std::size_t run = 0; run < kept.size(); ++run) kept[run].merge(std::move(others[run]));
  });
  return runs;
}

/// Collective. Only the root gives the tasks and gets the results.
std::vector<InspectedCode> share_inspection(const Ranks& ranks, std::vector<InspectionTask> tasks,
                                            std::size_t run_count) {
  broadcast(ranks, tasks);
  std::vector<std::uint64_t> sizes(tasks.size());
  std::ranges::transform(tasks, sizes.begin(), &InspectionTask::size);
  std::vector<InspectedCode> code_of_run(run_count);
  ranks.together([&] { inspect_code(tasks, share_of_rank(sizes, ranks.rank(), ranks.size()), code_of_run); });
  reduce(ranks, code_of_run, [](std::vector<InspectedCode>& kept, std::vector<InspectedCode>&& others) {
    for (std::size_t run = 0; run < kept.size(); ++run) kept[run].merge(others[run]);
  });
  return code_of_run;
}

}  // namespace

std::vector<Tables> read_perf_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments) {
  CpuChoice choice;
  ranks.on_root([&] { choice = cpu_choice(arguments.value("cpu"), arguments.value("target")); });
  const std::vector<SampledRun> sampled = read_rank_files(ranks, runs.inputs, arguments);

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

  std::vector<Tables> tables;
  ranks.on_root([&] {
    SearchFolders search(arguments.values("search"));
    for (std::size_t run = 0; run < sampled.size(); ++run) {
      const RunInput& input = runs.inputs[run];
      Profile profile = profile_of(sampled[run], code[run]);
      describe_cpus(cpus[run], *sampled[run].facts, profile);
      Tables& of_input = tables.emplace_back(
          profile_tables(runs.ids[run], {input.name, input.format, input.path}, std::move(profile)));
      const std::vector<Row> loops = arguments.has("no-source") ? std::vector<Row>() : of_input.rows("loops");
      of_input.add(of_run(runs.ids[run], source_excerpts(loops, search, sampled[run].facts->started_unix_s)));
    }
  });
  return tables;
}

}  // namespace headroom
