#pragma once

#include <cstdint>

// Sums the calls on files by path. A descriptor's path is asked of the kernel when it is first used, so it
// may come from dup, from a parent or from any call that we do not wrap. All of this keeps errno.

namespace headroom::probe {

/// The hash of the descriptor's path; 0 if it is no file on a disk or file server.
std::uint64_t file_name_of(int descriptor);
/// The same, but 0 for one that was never used.
std::uint64_t known_file_name_of(int descriptor);
/// For those that are closed or replaced, with `last`.
void forget_descriptors(unsigned first, unsigned last);
inline void forget_descriptor(int descriptor) {
  forget_descriptors(static_cast<unsigned>(descriptor), static_cast<unsigned>(descriptor));
}

struct FileCall {
  std::uint16_t function = 0;  ///< index in file_functions
  int descriptor = -1;         ///< negative if it is closed
  std::uint64_t name = 0;
  std::uint64_t bytes = 0;
  std::uint64_t duration_ns = 0;
};
void note_file_call(const FileCall& call, std::uint64_t return_address);

}  // namespace headroom::probe
