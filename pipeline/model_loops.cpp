#include "pipeline/model_loops.hpp"

#include "pipeline/collectives.hpp"
#include "stages/deal.hpp"
#include "stages/loop_evidence.hpp"

namespace headroom {
namespace {

/// Collective. All give the loops, and all get their evidence.
void add_evidence(const Ranks& ranks, const std::vector<RunInput>& inputs, const Arguments& arguments,
                  std::vector<HotLoop>& loops) {
  std::vector<std::pair<std::size_t, std::size_t>> parts;
  std::vector<std::uint64_t> sizes;
  for (std::size_t run = 0; run < inputs.size(); ++run) {
    for (const std::size_t part : evidence_parts(inputs[run])) {
      parts.emplace_back(run, part);
      sizes.push_back(inputs[run].parts[part].bytes);
    }
  }
  EvidenceOfLoops evidence;
  ranks.together([&] {
    SearchFolders search(arguments.values("search"));
    BinaryFinder binaries(search);
    for (const std::size_t index : share_of_rank(sizes, ranks.rank(), ranks.size())) {
      const auto [run, part] = parts[index];
      gather_evidence(run, part, inputs[run].parts[part], loops, binaries, evidence);
    }
  });
  reduce(ranks, evidence, merge_evidence);
  broadcast(ranks, evidence);
  for (auto& [index, of_loop] : evidence) loops[index].observed.evidence = std::move(of_loop);
}

}  // namespace

std::vector<estimates::ModelledRun> model_hot_loops(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                                    const std::vector<SampledRun>& sampled,
                                                    const std::vector<InspectedCode>& code,
                                                    const std::vector<ModelledCpus>& cpus,
                                                    const Arguments& arguments) {
  std::vector<estimates::ModelledRun> runs;
  std::vector<HotLoop> loops;
  ranks.on_root([&] {
    for (std::size_t run = 0; run < inputs.size(); ++run) {
      const auto calibration = calibration_of(inputs[run]);
      runs.push_back({calibration, cpus[run].target, sampled[run].facts->architecture == "x86_64"});
      for (HotLoop& loop : hot_loops(run, sampled[run], code[run], cpus[run]))
        loops.emplace_back(std::move(loop)).observed.add_cycles =
            calibration ? calibration->add_cycles : absent;
    }
  });
  broadcast(ranks, loops);
  add_evidence(ranks, inputs, arguments, loops);

  std::vector<std::uint64_t> sizes(loops.size());
  std::ranges::transform(loops, sizes.begin(),
                         [](const HotLoop& loop) { return 100 + loop.loop.instructions; });
  std::map<std::size_t, estimates::LoopModel> models;
  ranks.together([&] { model_loops(loops, share_of_rank(sizes, ranks.rank(), ranks.size()), models); });
  reduce(ranks, models, [](auto& kept, auto&& others) { kept.merge(others); });
  for (auto& [index, model] : models) {
    const HotLoop& loop = loops[index];
    runs[loop.run].loops.push_back(
        {loop.binary.name, loop.binary.build_id, loop.loop.header, loop.unit, std::move(model)});
  }
  return runs;
}

}  // namespace headroom
