#pragma once

#include <optional>

#include "io/rules/class_rules.hpp"
#include "pipeline/parallel/share_work.hpp"
#include "stages/stages.hpp"

// The driver for every format that is read in parts, or as whole runs. A team of ranks works on one run:
//
//   every rank                                  the team's root, which owns the run
//   reads its parts, and classes the samples    <- merges the Measurements
//   inspects its share of the functions         <- lists them, and collects the results
//   models its share of the hot loops           <- the same
//                                                  runs the other stages, which make the tables
//
// What grows with the number of measured ranks and is only summed up, such as each thread's activity over
// time, stays where it was read.

namespace headroom {

class PartsDriver {
 public:
  PartsDriver(Importers& importers, const AnalysisOptions& options)
      : importers_(importers), options_(options) {}

  RunWork work_of(const RunInput& input) const;
  /// Collective. Fills the root's `run`, which has its id and input, for analyse_run().
  void read(const Ranks& team, Run& run);

 private:
  Importers& importers_;
  const AnalysisOptions& options_;
  std::optional<ClassRules>
      rules_;  ///< read for the first run of samples; its binaries keep referring to them
};

}  // namespace headroom
