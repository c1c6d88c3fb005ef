#pragma once

#include <functional>
#include <map>
#include <vector>

#include "analysis/model/sampled_run.hpp"
#include "stages/binary_finder.hpp"

namespace headroom {

using BinaryOf = std::function<FoundBinary&(const MappedFile&)>;

/// Names the functions of one file's samples, and adds them to a run that does not hold these ranks yet.
/// `rank_of_pid` must know the process of every thread.
void attribute_samples(const Samples& samples, const std::map<std::uint32_t, int>& rank_of_pid,
                       const BinaryOf& binary_of, const std::vector<CategoryRule>& rules, SampledRun& run);

}  // namespace headroom
