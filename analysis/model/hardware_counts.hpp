#pragma once

#include <cstdint>

namespace headroom {

/// Of all threads and processes of a rank, in user mode, from its start to its end.
struct HardwareCounts {
  std::uint64_t cycles = 0;
  std::uint64_t instructions = 0;

  void serialize(auto& archive) { archive(cycles, instructions); }
};

}  // namespace headroom
