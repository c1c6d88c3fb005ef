#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "jobs/probe/mpi_functions.hpp"

// Finds the program's own call of an MPI function. A wrapper's caller may be a binding for Fortran or C++, or
// a PMPI tool. The stack is unwound when a caller is first met. If it is such a go-between, the probe learns
// where on the stack the program's return address lies, and later only reads that word.

namespace headroom::probe {

/// A hash table that all threads share. An entry has 48 bits of its key's hash, and a value of 16.
class SiteFacts {
 public:
  static constexpr std::uint64_t absent = UINT64_MAX;

  [[gnu::always_inline]] std::uint64_t find(std::uint64_t key) const {
    const std::uint64_t hash = mixed(key);
    for (std::size_t step = 0; step < most_steps; ++step) {
      const std::uint64_t entry = entries_[place_of(hash, step)].load(std::memory_order_relaxed);
      if (entry >> 16 == hash >> 16) return entry & 0xffff;
    }
    return absent;
  }
  void add(std::uint64_t key, std::uint16_t value);

  /// One key for two numbers.
  static std::uint64_t pair(std::uint64_t first, std::uint64_t second) {
    return (mixed(first) ^ mixed(first) >> 32) + second;
  }

 private:
  static constexpr std::size_t most_steps = 4;
  static constexpr int place_bits = 13;

  static std::uint64_t mixed(std::uint64_t key) { return key * 0x9e37'79b9'7f4a'7c15; }
  static std::size_t place_of(std::uint64_t hash, std::size_t step) {
    return hash >> (64 - place_bits) ^ step;
  }

  std::array<std::atomic<std::uint64_t>, 1 << place_bits> entries_{};
};
inline constinit SiteFacts site_facts;

std::uint64_t site_behind(const MpiFunction& function, std::uint64_t return_address, const void* frame);

/// A return address, or 0 for a call that a tool makes for itself. `frame` is any fixed place in the
/// wrapper's frame.
[[gnu::always_inline]] inline std::uint64_t site_of(const MpiFunction& function, std::uint64_t return_address,
                                                    const void* frame) {
  return site_facts.find(return_address) == 0 ? return_address : site_behind(function, return_address, frame);
}

}  // namespace headroom::probe
