#pragma once

#include "jobs/probe/process_memory.hpp"
#include "jobs/probe/thread.hpp"

// Where the process has code. The probe reads /proc/self/maps at the start and when it meets an address that
// it does not know, and tells `record` what is new. So it needs none of the loader's locks, and a process
// that lives a moment does not wait for `record`. A forked child has its parent's knowledge, as `record`
// does.

namespace headroom::probe {

struct CodeRegion {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t inode = 0;
  std::uint64_t header = 0;       ///< the address of its ELF header; 0 for generated code
  std::uint64_t fingerprint = 0;  ///< of the bytes there, which hold the layout and the build-id
  std::uint64_t frame_index = 0;  ///< the address of its .eh_frame_hdr, or 0
  bool is_lasting = false;        ///< it cannot be unloaded

  bool contains(std::uint64_t address) const { return address - begin < end - begin; }
};

/// Checks that the binary has not been unloaded meanwhile. False if there is no code, as far as can be told
/// now.
bool find_code(const Writer& writer, ProcessMemory& memory, std::uint64_t address, CodeRegion& region);

/// Sees to it that `record` knows which file is mapped at an address. Cheap enough for each OpenMP region.
void show_code(const Writer& writer, std::uint64_t address);
void show_code(std::uint64_t address);
/// The same for an address that comes up only once, so that it cannot wait for the next reading.
void show_code_now(const Writer& writer, std::uint64_t address);

/// When a program starts, and when it ends if it has called show_code().
void read_code_map();
bool has_shown_code();
void inherit_code_map();

}  // namespace headroom::probe
