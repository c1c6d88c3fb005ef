#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headroom {

/// A thread's state when it was about to run an instruction.
struct RegisterSample {
  std::uint64_t address = 0;    ///< of that instruction, in its ELF file
  std::uint64_t load_bias = 0;  ///< what the loader added to the file's addresses
  std::uint64_t time_ns = 0;
  std::vector<std::uint64_t> registers;  ///< the general ones, by their number in the encoding
  std::uint64_t stack_pointer = 0;
  std::string stack;  ///< from the stack pointer up; most samples have none

  void serialize(auto& archive) { archive(address, load_bias, time_ns, registers, stack_pointer, stack); }
};

/// What an event of a recording counts, as far as estimates can use it.
enum class Counted { nanoseconds, cycles, instructions, branch_misses, other };

}  // namespace headroom
