#pragma once

#include <map>
#include <vector>

#include "io/perf/survey.hpp"
#include "stages/binary_finder.hpp"
#include "stages/hot_loops.hpp"

namespace headroom {

/// By the loop's index.
using EvidenceOfLoops = std::map<std::size_t, estimates::LoopEvidence>;

/// A few of a run's files, spread over its ranks: only a few threads are kept for each loop anyway.
std::vector<std::size_t> evidence_parts(const RunInput& input);

/// Goes over one file of a run again, and adds what its samples in the run's hot loops hold. A file without
/// registers or an instruction counter is left unread.
void gather_evidence(std::size_t run, std::size_t part_index, const InputPart& part,
                     const std::vector<HotLoop>& loops, perf::LatestSurvey& surveys, BinaryFinder& binaries,
                     EvidenceOfLoops& evidence);

void merge_evidence(EvidenceOfLoops& kept, EvidenceOfLoops&& others);

}  // namespace headroom
