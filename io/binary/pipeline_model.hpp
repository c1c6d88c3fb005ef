#pragma once

#include <memory>
#include <string_view>

#include "analysis/code/cycle_model.hpp"

namespace headroom {

/// LLVM's machine code analyser for `cpu`. Null if LLVM has no model of such a processor for this
/// architecture.
std::unique_ptr<CycleModel> make_pipeline_model(std::string_view architecture, const Cpu& cpu);

}  // namespace headroom
