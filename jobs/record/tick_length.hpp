#pragma once

#include <cstdint>

namespace headroom::jobs {

/// The length of one of probe::ticks(), in units of 2^-32 ns, measured over 2 ms to about 0.005%. It is 0
/// unless the kernel keeps its own time by that counter, having found it steady and equal on all CPUs.
std::uint64_t measure_tick_length();

}  // namespace headroom::jobs
