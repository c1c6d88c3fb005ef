#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "analysis/estimates/estimate_tables.hpp"
#include "analysis/model/sampled_code.hpp"
#include "io/importer/importer.hpp"
#include "stages/modelled_cpus.hpp"

namespace headroom {

/// A loop that one run spent enough time in to get an estimate.
struct HotLoop {
  std::size_t run = 0;
  ModuleId module = 0;
  SampledModule binary;
  std::uint64_t entry = 0;  ///< of its function
  std::size_t index = 0;    ///< among the function's loops
  Loop loop;
  CompileUnit unit;
  ModelledCpus cpus;
  estimates::LoopObservations observed;

  void serialize(auto& archive) { archive(run, module, binary, entry, index, loop, unit, cpus, observed); }
};

/// The hottest loops of a run that hold 98% of its time in loops, and any other with 0.1% of its time, or
/// 0.01% and calls; 300 at most. They have no evidence yet. The loops of one function are adjacent.
std::vector<HotLoop> hot_loops(std::size_t run, const SampledRun& sampled, const InspectedCode& code,
                               const ModelledCpus& cpus);

/// That of the lowest rank with one.
std::optional<Calibration> calibration_of(const RunInput& input);

/// Keeps the binaries of its last call open, with their simulations: the next runs are mostly of the same
/// ones.
class HotLoopModeller {
 public:
  /// Models the loops with the given indices, and puts each result at its loop's index.
  std::map<std::size_t, estimates::LoopModel> model(const std::vector<HotLoop>& loops,
                                                    const std::vector<std::size_t>& share);

 private:
  struct OpenBinary;
  using Files = std::pair<std::string, DebugFiles>;

  std::map<Files, std::shared_ptr<OpenBinary>> binaries_;
};

}  // namespace headroom
