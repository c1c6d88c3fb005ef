#pragma once

#include <string>

#include "analysis/code/cpu.hpp"

namespace headroom {

/// The processor of a recording. `cpu_id` is as perf gives it: "AuthenticAMD,25,1,1", "GenuineIntel-6-55-4",
/// or Arm's MIDR in hex. `vector_bits` is 0 if the recording does not tell.
Cpu cpu_of(const std::string& architecture, const std::string& cpu_id, unsigned vector_bits);

/// A warning if LLVM costs the processor on the model of a very different core; else empty.
std::string doubt_about_model(const Cpu& cpu);

/// By a name that compilers take for -march or -mcpu. Throws InputError if there is no model of that name.
Cpu cpu_named(const std::string& name);

}  // namespace headroom
