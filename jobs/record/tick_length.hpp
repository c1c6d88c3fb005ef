#pragma once

#include <cstdint>

#include "jobs/probe/shared_memory.hpp"

namespace headroom::jobs {

/// The length of one of probe::ticks(), in units of 2^-32 ns, measured over 2 ms to about 0.005%. It is 0
/// unless the kernel keeps its own time by that counter, having found it steady and equal on all CPUs.
std::uint64_t measure_tick_length();

struct TickReading {
  std::uint64_t ticks = 0;
  std::uint64_t time_ns = 0;
};

/// Turns readings of the probe's mpi_clock() into times of now_ns(). The kernel steers that clock, so both
/// are read again for each batch of readings.
class TickConverter {
 public:
  explicit TickConverter(std::uint64_t tick_length);

  /// Returns the present reading, up to which ns_of() then holds.
  std::uint64_t advance();

  std::uint64_t ns_of(std::uint64_t reading) const {
    return reading >= before_.ticks
               ? before_.time_ns + probe::ns_of_ticks(reading - before_.ticks, recent_tick_length_)
               : before_.time_ns - probe::ns_of_ticks(before_.ticks - reading, mean_tick_length_);
  }

 private:
  bool counts_ticks_;
  TickReading first_, before_, latest_;
  std::uint64_t recent_tick_length_ = std::uint64_t{1} << probe::tick_length_bits;
  std::uint64_t mean_tick_length_ = recent_tick_length_;
};

}  // namespace headroom::jobs
