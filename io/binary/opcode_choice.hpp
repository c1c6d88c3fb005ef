#pragma once

#include <string>
#include <vector>

#include "analysis/code/cycle_model.hpp"

// The instruction that stands for each operation in rewritten code. Operations that use the same units with
// the same latency, such as add and subtract, share one.

namespace headroom {

/// LLVM's names of the opcodes that could serve the request, best first. Not all of them need exist.
std::vector<std::string> x86_opcode_names(const InstructionRequest& request, bool has_avx);
/// NEON up to 128 bits, SVE beyond.
std::vector<std::string> arm_opcode_names(const InstructionRequest& request);

}  // namespace headroom
