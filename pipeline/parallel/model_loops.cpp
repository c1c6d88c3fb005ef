#include "pipeline/parallel/model_loops.hpp"

#include "pipeline/parallel/collectives.hpp"
#include "stages/deal.hpp"
#include "stages/loop_evidence.hpp"

namespace headroom {
namespace {

/// The evidence of a run takes megabytes, so only so many runs are worked on at once as keep the ranks
/// busy.
constexpr std::size_t ranks_per_run = 4;

/// Collective. All give the loops, and each loop's owner gets its evidence.
void add_evidence(const Ranks& ranks, const std::vector<RunInput>& inputs, const std::vector<int>& owners,
                  perf::LatestSurvey& surveys, SearchFolders& search, std::vector<HotLoop>& loops) {
  std::set<std::size_t> runs;
  for (const HotLoop& loop : loops) runs.insert(loop.run);
  std::vector<std::pair<std::size_t, std::size_t>> parts;
  std::vector<std::uint64_t> sizes;
  for (const std::size_t run : runs) {
    for (const std::size_t part : evidence_parts(inputs[run])) {
      parts.emplace_back(run, part);
      sizes.push_back(inputs[run].files[part].bytes);
    }
  }
  EvidenceOfLoops evidence;
  ranks.together([&] {
    BinaryFinder binaries(search);
    for (const std::size_t index : share_of_rank(sizes, ranks.rank(), ranks.size())) {
      const auto [run, part] = parts[index];
      gather_evidence(run, part, inputs[run].files[part], loops, surveys, binaries, evidence);
    }
  });
  std::vector<EvidenceOfLoops> by_owner(ranks.size());
  for (auto& [index, of_loop] : evidence) by_owner[owners[index]][index] = std::move(of_loop);
  for (EvidenceOfLoops& received : all_to_all(ranks, std::move(by_owner))) {
    for (auto& [index, of_loop] : received) loops[index].observed.evidence.merge(std::move(of_loop));
  }
}

/// Collective. The root gives the loops, and gets their models.
void add_models(const Ranks& ranks, const std::vector<RunInput>& inputs, std::vector<HotLoop> loops,
                perf::LatestSurvey& surveys, SearchFolders& search, HotLoopModeller& modeller,
                std::vector<estimates::ModelledRun>& runs) {
  broadcast(ranks, loops);
  std::vector<std::uint64_t> sizes(loops.size());
  std::ranges::transform(loops, sizes.begin(),
                         [](const HotLoop& loop) { return 100 + loop.loop.instructions; });
  add_evidence(ranks, inputs, deal(sizes, ranks.size()), surveys, search, loops);
  std::map<std::size_t, estimates::LoopModel> models;
  ranks.together([&] { models = modeller.model(loops, share_of_rank(sizes, ranks.rank(), ranks.size())); });
  reduce(ranks, models);
  for (auto& [index, model] : models) {
    const HotLoop& loop = loops[index];
    runs[loop.run].loops.push_back(
        {loop.binary.name, loop.binary.build_id, loop.loop.header, loop.unit, std::move(model)});
  }
}

}  // namespace

std::vector<estimates::ModelledRun> model_hot_loops(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                                    const std::vector<SampledRun>& sampled,
                                                    const std::vector<InspectedCode>& code,
                                                    const std::vector<ModelledCpus>& cpus,
                                                    perf::LatestSurvey& surveys,
                                                    const AnalysisOptions& options) {
  std::vector<estimates::ModelledRun> runs;
  SearchFolders search(options.search_folders);
  HotLoopModeller modeller;
  const std::size_t runs_at_once =
      (static_cast<std::size_t>(ranks.size()) + ranks_per_run - 1) / ranks_per_run;
  for (std::size_t first = 0; first < inputs.size(); first += runs_at_once) {
    std::vector<HotLoop> loops;
    ranks.on_root([&] {
      for (std::size_t run = first; run < std::min(first + runs_at_once, inputs.size()); ++run) {
        const auto calibration = calibration_of(inputs[run]);
        runs.push_back({calibration, cpus[run].target, sampled[run].facts->architecture == "x86_64"});
        for (HotLoop& loop : hot_loops(run, sampled[run], code[run], cpus[run]))
          loops.emplace_back(std::move(loop)).observed.add_cycles =
              calibration ? calibration->add_cycles : absent;
      }
    });
    add_models(ranks, inputs, std::move(loops), surveys, search, modeller, runs);
  }
  return runs;
}

}  // namespace headroom
