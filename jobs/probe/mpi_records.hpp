#pragma once

#include <cstdint>

// What the probe tells `record` of an MPI call: a record of the kind `call`, and then one for each thing that
// the call did. Handles are the library's own, and ranks are those in the communicator. Nothing is said of
// messages to or from MPI_PROC_NULL.

namespace headroom::probe {

/// Stands for MPI_ANY_SOURCE and MPI_ANY_TAG.
inline constexpr std::int32_t any_value = -1;

// clang-format off
enum class MpiRecordKind : std::uint8_t {
  //                     size      rank      tag     communicator    request
  new_thread,         // image     pid       tid     -               -              before its first call
  world,              // its size  own       -       MPI_COMM_WORLD  MPI_COMM_SELF  before MPI_Init's call
  call,               // its row   the site          enter           leave          by mpi_clock()
  send,               // bytes     receiver  tag     communicator    request
  receive,            // bytes     sender    tag     communicator    request
  collective,         // bytes     -         -       communicator    request
  transfer,           // bytes     -         -       -               -
  probed,             // -         sender    tag     communicator    -
  start,              // -         -         -       -               request
  complete,           // bytes     sender    tag     -               request        as the status has them
  cancel,             // -         -         -       -               request
  free_request,       // -         -         -       -               request
  members,            // how many  first     stride  -               -              world ranks, or below 0
  communicator,       // -         -         -       its parent      the new one    of those members
  duplicate,          // -         -         -       its parent      the new one
  free_communicator,  // -         -         -       communicator    -
  initialized,
  finalized,
};
// clang-format on

namespace mpi_flags {
// Of a call. The messages of one that does not count, as in a pause, still take their numbers.
inline constexpr unsigned is_uncounted = 1, is_poll = 2, found_nothing = 4;
// Of a send, a receive or a collective. Without either of the first two, the call completes it.
inline constexpr unsigned has_request = 1, is_persistent = 2, is_root = 4, sends = 8, receives = 16;
inline constexpr unsigned is_partitioned = 32;
inline constexpr unsigned is_cancelled = 1;  // of a completion
inline constexpr unsigned is_remote = 1;     // of members
inline constexpr unsigned has_parent = 1;    // of a communicator
}  // namespace mpi_flags

struct MpiRecord {
  std::uint64_t head;  ///< the size, then a byte each for the flags and the kind
  std::uint64_t envelope;
  std::uint64_t communicator;
  std::uint64_t request;

  MpiRecordKind kind() const { return static_cast<MpiRecordKind>(head & 0xff); }
  bool introduces() const { return kind() <= MpiRecordKind::world; }
  bool has(unsigned flags) const { return (head >> 8 & flags) != 0; }
  std::uint64_t size() const { return head >> 16; }
  std::int32_t rank() const { return static_cast<std::int32_t>(envelope >> 32); }
  std::int32_t tag() const { return static_cast<std::int32_t>(envelope); }

  std::uint64_t site() const { return envelope; }  ///< a return address
  std::uint64_t enter() const { return communicator; }
  std::uint64_t leave() const { return request; }
};

constexpr std::uint64_t head_of(MpiRecordKind kind, unsigned flags = 0, std::uint64_t size = 0) {
  return size << 16 | flags << 8 | static_cast<unsigned>(kind);
}

constexpr std::uint64_t envelope_of(std::int32_t rank, std::int32_t tag) {
  return std::uint64_t{static_cast<std::uint32_t>(rank)} << 32 | static_cast<std::uint32_t>(tag);
}

}  // namespace headroom::probe
