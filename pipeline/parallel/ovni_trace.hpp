#pragma once

#include "io/ovni/trace_plan.hpp"
#include "pipeline/parallel/read_trace.hpp"

namespace headroom {

/// Collective. As read_trace(), for a raw ovni folder. Its looms are dealt out to the ranks.
Trace read_ovni_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select,
                      ovni::Rows rows);

}  // namespace headroom
