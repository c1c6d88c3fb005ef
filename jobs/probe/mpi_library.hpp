#pragma once

#include <cstdint>
#include <cstring>

#include "jobs/probe/interpose.hpp"

// What the probe needs of mpi.h, for each of the two binary interfaces that MPI libraries have. A handle is a
// pointer in Open MPI's and an int in MPICH's. Both pass in a register, whose upper half may then hold
// anything.

namespace headroom::probe {

using MpiHandle = std::uint64_t;

struct MpiStatus {
  std::int32_t source = 0;
  std::int32_t tag = 0;
  std::int32_t error = 0;
  bool is_cancelled = false;
  std::uint64_t bytes = 0;
};

struct MpiLibrary {
  static constexpr std::size_t largest_status_bytes = 24;
  static constexpr std::int32_t undefined = -32766;

  bool is_open_mpi = false;
  std::int32_t proc_null = 0, any_source = 0, root = 0;
  std::int32_t truncation_error = 0, error_in_status = 0, pending_error = 0;
  std::uint64_t in_place = 0, status_ignore = 0;
  MpiHandle world = 0, self = 0, null_communicator = 0, null_request = 0, no_op = 0;

  std::size_t handle_bytes() const { return is_open_mpi ? 8 : 4; }
  std::size_t status_bytes() const { return is_open_mpi ? 24 : 20; }

  MpiHandle handle_in(std::uint64_t word) const { return is_open_mpi ? word : word & 0xffff'ffff; }
  MpiHandle handle_at(const void* handles, std::size_t index = 0) const {
    return is_open_mpi ? static_cast<const std::uint64_t*>(handles)[index]
                       : static_cast<const std::uint32_t*>(handles)[index];
  }

  [[gnu::always_inline]] MpiStatus status_at(const void* statuses, std::size_t index = 0) const {
    const auto* fields = static_cast<const std::int32_t*>(statuses) + index * (status_bytes() / 4);
    const auto bits = [&](int field) { return std::uint64_t{static_cast<std::uint32_t>(fields[field])}; };
    if (is_open_mpi) return {fields[0], fields[1], fields[2], fields[3] != 0, bits(5) << 32 | bits(4)};
    return {fields[2], fields[3], fields[4], (bits(1) & 1) != 0, bits(1) >> 1 << 32 | bits(0)};
  }
};

/// Valid once find_mpi_library() has succeeded.
inline constinit MpiLibrary mpi_library;

/// False if the library that defines PMPI_Init has neither interface.
bool find_mpi_library();

// Questions that the library answers without communication. The handles must be valid.

int error_class_of(int error);
std::uint64_t bytes_of_type(MpiHandle type);
int rank_in(MpiHandle communicator);
int size_of(MpiHandle communicator);
bool is_intercommunicator(MpiHandle communicator);
/// The size of the remote group, if it has one.
int peers_in(MpiHandle communicator);
/// In its topology.
int destinations_in(MpiHandle communicator);

/// The group of a communicator, for as long as this lives.
class MpiGroup {
 public:
  MpiGroup(MpiHandle communicator, bool is_remote);
  ~MpiGroup();
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;

  void translate(int count, const int* ranks, const MpiGroup& other, int* ranks_in_other) const;

 private:
  MpiHandle handle_ = 0;
};

}  // namespace headroom::probe
