#include "stages/hot_loops.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/binary/elf_file.hpp"
#include "io/recording/layout.hpp"
#include "stages/code_analyzer.hpp"

namespace headroom {
namespace {

constexpr double estimated_loop_time = 0.98;
constexpr double always_estimated_share = 1e-3;
constexpr std::size_t most_estimated_loops = 300;

bool is_plausible(const Calibration& calibration) {
  const auto is_positive = [](const AccessCosts& costs) {
    return std::min({costs.working_set_bytes, costs.read_ns, costs.copy_ns, costs.random_ns}) > 0;
  };
  return calibration.clock_ghz > 0 && !calibration.costs.empty() &&
         std::ranges::all_of(calibration.costs, is_positive);
}

}  // namespace

std::vector<HotLoop> hot_loops(std::size_t run, const SampledRun& sampled, const InspectedCode& code,
                               const ModelledCpus& cpus) {
  std::map<std::tuple<ModuleId, std::uint64_t, std::size_t>, std::pair<double, HotLoop>> by_place;
  double loop_period = 0;
  for (const auto& [part, function] : code) {
    const LoopLocator locator(function.code);
    for (const auto& [address, weight] : sampled.functions.at(part).self_by_address) {
      const auto index = locator.loop_at(address);
      if (!index) continue;
      const auto [entry, is_new] = by_place.try_emplace({part.module, function.code.entry, *index});
      auto& [period, loop] = entry->second;
      if (is_new) {
        loop = {run,
                part.module,
                sampled.modules.at(part.module),
                function.code.entry,
                *index,
                function.code.loops[*index],
                function.code.unit,
                cpus};
      }
      loop.observed.samples_by_address[address] += weight.samples;
      period += static_cast<double>(weight.period);
      loop_period += static_cast<double>(weight.period);
    }
  }
  std::vector<std::pair<double, HotLoop>*> ranked;
  ranked.reserve(by_place.size());
  for (auto& [place, entry] : by_place) ranked.push_back(&entry);
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto* entry) { return entry->first; });
  const double always_period = always_estimated_share * static_cast<double>(sampled.total().period);
  std::vector<HotLoop> loops;
  for (double covered = 0; auto* entry : ranked) {
    const bool matters =
        entry->first >= always_period || (entry->second.loop.calls > 0 && 10 * entry->first >= always_period);
    if (loops.size() == most_estimated_loops || (covered >= estimated_loop_time * loop_period && !matters))
      continue;
    covered += entry->first;
    loops.push_back(std::move(entry->second));
  }
  std::ranges::sort(loops, {},
                    [](const HotLoop& loop) { return std::tie(loop.module, loop.entry, loop.index); });
  return loops;
}

std::optional<Calibration> calibration_of(const RunInput& input) {
  for (const InputPart& part : input.files) {
    const std::filesystem::path folder = std::filesystem::path(part.path).parent_path();
    if (part.rank == unknown_rank || part.path != recording::data_path(folder, part.rank)) continue;
    try {
      auto calibration = recording::read_side_file(recording::side_file_path(folder, part.rank)).calibration;
      if (calibration && is_plausible(*calibration)) return calibration;
    } catch (const InputError&) {
      continue;  // reading the rank's samples has reported it
    }
  }
  return std::nullopt;
}

struct HotLoopModeller::OpenBinary {
  explicit OpenBinary(const Files& files) : elf(files.first, files.second), analyzer(elf) {}

  ElfFile elf;
  CodeAnalyzer analyzer;
};

std::map<std::size_t, estimates::LoopModel> HotLoopModeller::model(const std::vector<HotLoop>& loops,
                                                                   const std::vector<std::size_t>& share) {
  std::map<Files, std::vector<std::size_t>> by_binary;
  for (const std::size_t index : share)
    by_binary[{loops[index].binary.binary, loops[index].binary.debug_files}].push_back(index);
  std::erase_if(binaries_, [&](const auto& open) { return !by_binary.contains(open.first); });
  std::map<std::size_t, estimates::LoopModel> models;
  for (const auto& [files, indices] : by_binary) {
    std::shared_ptr<OpenBinary>& binary = binaries_[files];
    if (!binary) binary = std::make_shared<OpenBinary>(files);
    CodeAnalyzer& analyzer = binary->analyzer;
    for (const std::size_t index : indices) {
      const HotLoop& loop = loops[index];
      models[index] =
          analyzer.model(loop.entry, loop.index, loop.cpus.recorded, loop.cpus.target, loop.observed);
      // The language promises that arguments do not overlap.
      if (loop.unit.compiler.find("Fortran") != std::string::npos) models[index].traits.overlap_pairs = 0;
    }
  }
  return models;
}

}  // namespace headroom
