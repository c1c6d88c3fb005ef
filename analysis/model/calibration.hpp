#pragma once

#include <vector>

namespace headroom {

/// What one thread pays for data that it goes through again and again.
struct AccessCosts {
  double working_set_bytes = 0;
  double read_ns = 0;    ///< for 64 bytes of a stream
  double copy_ns = 0;    ///< for 64 bytes read from one stream and written to another
  double random_ns = 0;  ///< for one of many independent loads from anywhere

  void serialize(auto& archive) { archive(working_set_bytes, read_ns, copy_ns, random_ns); }
};

/// A node's speed, measured with as many threads at once as the program kept busy there. So the costs are
/// those of one thread that shares the caches and the memory as the program's threads did.
struct Calibration {
  int threads = 1;
  double clock_ghz = 0;
  double add_cycles = 0;            ///< the latency of a floating-point addition
  std::vector<double> cache_bytes;  ///< one thread's share of each level of data cache, from L1 up
  std::vector<AccessCosts> costs;   ///< by rising working set

  void serialize(auto& archive) { archive(threads, clock_ghz, add_cycles, cache_bytes, costs); }
};

}  // namespace headroom
