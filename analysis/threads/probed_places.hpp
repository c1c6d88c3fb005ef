#pragma once

#include <set>
#include <string>

#include "analysis/model/sampled_code.hpp"

namespace headroom {

inline CodeAddress function_of(const ProbedPlace& place) { return {place.module, place.function}; }

/// The innermost caller in user code; nullptr if there is none.
const ProbedPlace* user_caller(const SampledRun& run, const ProbedCall& call);

/// The addresses whose source lines the probe's tables show, by function.
std::map<CodeAddress, std::set<std::uint64_t>> probed_addresses(const SampledRun& run);

/// The innermost, if code is inlined; nullptr without debug information.
const SourceNode* source_node_of(const InspectedCode& code, const ProbedPlace& place);
/// "file.c:10"; empty without debug information.
std::string source_line_of(const InspectedCode& code, const ProbedPlace& place);

}  // namespace headroom
