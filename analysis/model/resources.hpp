#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace headroom {

/// Stands for the files that did not get a row of their own. No path of a file begins like it.
inline constexpr std::string_view other_files_name = "[other files]";

/// The calls on a file that reached the kernel.
struct FileUse {
  std::uint64_t read_bytes = 0;
  std::uint64_t write_bytes = 0;
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
  std::uint64_t calls = 0;  ///< also those that open, flush or close it
  std::uint64_t time_ns = 0;

  constexpr FileUse& operator+=(const FileUse& other) {
    read_bytes += other.read_bytes;
    write_bytes += other.write_bytes;
    reads += other.reads;
    writes += other.writes;
    calls += other.calls;
    time_ns += other.time_ns;
    return *this;
  }
  /// For ranking. Bytes that took no time in a call, as asynchronous ones, count as if at 10 GB/s.
  constexpr std::uint64_t weight() const { return time_ns + read_bytes / 10 + write_bytes / 10; }
  void serialize(auto& archive) { archive(read_bytes, write_bytes, reads, writes, calls, time_ns); }
};

/// Of a rank's processes together.
struct ResidentMemory {
  static constexpr std::size_t most_steps = 100;

  std::uint64_t peak_bytes = 0;  ///< 0 if it was not measured
  std::uint64_t step_ns = 0;
  std::vector<std::uint64_t> bytes_by_step;  ///< the most in each step from the rank's start

  void serialize(auto& archive) { archive(peak_bytes, step_ns, bytes_by_step); }
};

}  // namespace headroom
