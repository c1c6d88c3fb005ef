#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The one table of the MPI functions that the probe wraps. A row has the name without "MPI_", what the
// function does, and a letter for each parameter:
//
//   b  send buffer    n  its count    N  its counts    t  its type    T  its types    p  partitions
//   receive buffer:   m  its count    M  its counts    u  its type    U  its types    O  operation
//   d  destination    g  its tag      s  source        h  its tag     r  root
//   c  communicator   C  the one that is made or freed
//   q  the request that is made       Q  those that are given         k  their number
//   f  flag           i  index or indices              o  their number    S  status or statuses
//   I  the info of a persistent collective             -  any other
//
// Every parameter of these functions is an integer or a pointer.

namespace headroom::probe {

enum class MpiAction : std::uint8_t {
  other,  ///< it is only counted and timed
  initialize,
  finalize,
  exchange,  ///< sends if it has a destination, and receives if it has a source
  prepare,   ///< makes a persistent request for that
  probe,
  match,  ///< takes a message out of the queue, for a later call to receive
  complete,
  start,
  cancel,
  free_request,
  transfer,  ///< to or from a file or a window
  // The collective ones.
  barrier,
  broadcast,
  reduce,
  all_reduce,
  reduce_scatter,
  gather,
  all_gather,
  scatter,
  all_to_all,
  neighbor_all_to_all,
  // Those on communicators.
  duplicate,
  divide,  ///< all members of the old one call it
  join,    ///< only the members of the new one do
  free_communicator,
};

// clang-format off
/// WITH_LARGE is for those that also have a form for large counts, whose name ends in "_c".
#define HEADROOM_MPI_WITH_LARGE(ROW, name, action, parameters) \
  ROW(name, action, parameters) ROW(name##_c, action, parameters)
#define HEADROOM_MPI_COLLECTIVE(ROW, name, non_blocking, action, parameters) \
  HEADROOM_MPI_WITH_LARGE(ROW, name, action, parameters)                     \
  HEADROOM_MPI_WITH_LARGE(ROW, non_blocking, action, parameters "q")         \
  HEADROOM_MPI_WITH_LARGE(ROW, name##_init, action, parameters "Iq")
#define HEADROOM_MPI_SEND(ROW, name, non_blocking)                \
  HEADROOM_MPI_WITH_LARGE(ROW, name, exchange, "-ntdgc")          \
  HEADROOM_MPI_WITH_LARGE(ROW, non_blocking, exchange, "-ntdgcq") \
  HEADROOM_MPI_WITH_LARGE(ROW, name##_init, prepare, "-ntdgcq")
#define HEADROOM_MPI_FILE(ROW, verb)                                           \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb, transfer, "--nt-")                 \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_all, transfer, "--nt-")           \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_at, transfer, "---nt-")           \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_at_all, transfer, "---nt-")       \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_shared, transfer, "--nt-")
#define HEADROOM_MPI_BLOCKING_FILE(ROW, verb)                                  \
  HEADROOM_MPI_FILE(ROW, verb)                                                 \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_ordered, transfer, "--nt-")       \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_all_begin, transfer, "--nt")      \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_at_all_begin, transfer, "---nt")  \
  HEADROOM_MPI_WITH_LARGE(ROW, File_##verb##_ordered_begin, transfer, "--nt")  \
  ROW(File_##verb##_all_end, other, "---")                                     \
  ROW(File_##verb##_at_all_end, other, "---")                                  \
  ROW(File_##verb##_ordered_end, other, "---")

#define HEADROOM_MPI_FUNCTIONS(ROW)                                                                       \
  ROW(Init, initialize, "--")                                                                             \
  ROW(Init_thread, initialize, "----")                                                                    \
  ROW(Finalize, finalize, "")                                                                             \
                                                                                                          \
  HEADROOM_MPI_SEND(ROW, Send, Isend)                                                                     \
  HEADROOM_MPI_SEND(ROW, Bsend, Ibsend)                                                                   \
  HEADROOM_MPI_SEND(ROW, Rsend, Irsend)                                                                   \
  HEADROOM_MPI_SEND(ROW, Ssend, Issend)                                                                   \
  HEADROOM_MPI_WITH_LARGE(ROW, Recv, exchange, "---shcS")                                                 \
  HEADROOM_MPI_WITH_LARGE(ROW, Irecv, exchange, "---shcq")                                                \
  HEADROOM_MPI_WITH_LARGE(ROW, Recv_init, prepare, "---shcq")                                             \
  HEADROOM_MPI_WITH_LARGE(ROW, Sendrecv, exchange, "-ntdg---shcS")                                        \
  HEADROOM_MPI_WITH_LARGE(ROW, Isendrecv, exchange, "-ntdg---shcq")                                       \
  HEADROOM_MPI_WITH_LARGE(ROW, Sendrecv_replace, exchange, "-ntdgshcS")                                   \
  HEADROOM_MPI_WITH_LARGE(ROW, Isendrecv_replace, exchange, "-ntdgshcq")                                  \
  ROW(Psend_init, prepare, "-pntdgc-q")                                                                   \
  ROW(Precv_init, prepare, "-p--shc-q")                                                                   \
  ROW(Pready, other, "--")                                                                                \
  ROW(Pready_list, other, "---")                                                                          \
  ROW(Pready_range, other, "---")                                                                         \
  ROW(Parrived, other, "--f")                                                                             \
  ROW(Probe, probe, "shcS")                                                                               \
  ROW(Iprobe, other, "---f-")                                                                             \
  ROW(Mprobe, match, "shc-S")                                                                             \
  ROW(Improbe, match, "shcf-S")                                                                           \
  HEADROOM_MPI_WITH_LARGE(ROW, Mrecv, other, "-----")                                                     \
  HEADROOM_MPI_WITH_LARGE(ROW, Imrecv, other, "-----")                                                    \
  HEADROOM_MPI_WITH_LARGE(ROW, Buffer_attach, other, "--")                                                \
  HEADROOM_MPI_WITH_LARGE(ROW, Buffer_detach, other, "--")                                                \
                                                                                                          \
  ROW(Wait, complete, "QS")                                                                               \
  ROW(Waitall, complete, "kQS")                                                                           \
  ROW(Waitany, complete, "kQiS")                                                                          \
  ROW(Waitsome, complete, "kQoiS")                                                                        \
  ROW(Test, complete, "QfS")                                                                              \
  ROW(Testall, complete, "kQfS")                                                                          \
  ROW(Testany, complete, "kQifS")                                                                         \
  ROW(Testsome, complete, "kQoiS")                                                                        \
  ROW(Request_get_status, other, "-f-")                                                                   \
  ROW(Start, start, "Q")                                                                                  \
  ROW(Startall, start, "kQ")                                                                              \
  ROW(Cancel, cancel, "Q")                                                                                \
  ROW(Request_free, free_request, "Q")                                                                    \
                                                                                                          \
  ROW(Barrier, barrier, "c")                                                                              \
  ROW(Ibarrier, barrier, "cq")                                                                            \
  ROW(Barrier_init, barrier, "cIq")                                                                       \
  HEADROOM_MPI_COLLECTIVE(ROW, Bcast, Ibcast, broadcast, "-ntrc")                                         \
  HEADROOM_MPI_COLLECTIVE(ROW, Reduce, Ireduce, reduce, "--nt-rc")                                        \
  HEADROOM_MPI_COLLECTIVE(ROW, Allreduce, Iallreduce, all_reduce, "--nt-c")                               \
  HEADROOM_MPI_COLLECTIVE(ROW, Scan, Iscan, all_reduce, "--nt-c")                                         \
  HEADROOM_MPI_COLLECTIVE(ROW, Exscan, Iexscan, all_reduce, "--nt-c")                                     \
  HEADROOM_MPI_COLLECTIVE(ROW, Reduce_scatter, Ireduce_scatter, reduce_scatter, "--Nt-c")                 \
  HEADROOM_MPI_COLLECTIVE(ROW, Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter, "--nt-c")     \
  HEADROOM_MPI_COLLECTIVE(ROW, Gather, Igather, gather, "bnt-murc")                                       \
  HEADROOM_MPI_COLLECTIVE(ROW, Gatherv, Igatherv, gather, "bnt-M-urc")                                    \
  HEADROOM_MPI_COLLECTIVE(ROW, Allgather, Iallgather, all_gather, "bnt-muc")                              \
  HEADROOM_MPI_COLLECTIVE(ROW, Allgatherv, Iallgatherv, all_gather, "bnt-M-uc")                           \
  HEADROOM_MPI_COLLECTIVE(ROW, Scatter, Iscatter, scatter, "-nt-murc")                                    \
  HEADROOM_MPI_COLLECTIVE(ROW, Scatterv, Iscatterv, scatter, "-N-t-murc")                                 \
  HEADROOM_MPI_COLLECTIVE(ROW, Alltoall, Ialltoall, all_to_all, "bnt-muc")                                \
  HEADROOM_MPI_COLLECTIVE(ROW, Alltoallv, Ialltoallv, all_to_all, "bN-t-M-uc")                            \
  HEADROOM_MPI_COLLECTIVE(ROW, Alltoallw, Ialltoallw, all_to_all, "bN-T-M-Uc")                            \
  HEADROOM_MPI_COLLECTIVE(ROW, Neighbor_allgather, Ineighbor_allgather, all_gather, "-nt---c")            \
  HEADROOM_MPI_COLLECTIVE(ROW, Neighbor_allgatherv, Ineighbor_allgatherv, all_gather, "-nt----c")         \
  HEADROOM_MPI_COLLECTIVE(ROW, Neighbor_alltoall, Ineighbor_alltoall, neighbor_all_to_all, "-nt---c")     \
  HEADROOM_MPI_COLLECTIVE(ROW, Neighbor_alltoallv, Ineighbor_alltoallv, neighbor_all_to_all, "-N-t----c") \
  HEADROOM_MPI_COLLECTIVE(ROW, Neighbor_alltoallw, Ineighbor_alltoallw, neighbor_all_to_all, "-N-T----c") \
                                                                                                          \
  ROW(Comm_dup, duplicate, "cC")                                                                          \
  ROW(Comm_dup_with_info, duplicate, "c-C")                                                               \
  ROW(Comm_idup, duplicate, "cCq")                                                                        \
  ROW(Comm_idup_with_info, duplicate, "c-Cq")                                                             \
  ROW(Comm_create, divide, "c-C")                                                                         \
  ROW(Comm_split, divide, "c--C")                                                                         \
  ROW(Comm_split_type, divide, "c---C")                                                                   \
  ROW(Cart_create, divide, "c----C")                                                                      \
  ROW(Cart_sub, divide, "c-C")                                                                            \
  ROW(Graph_create, divide, "c----C")                                                                     \
  ROW(Dist_graph_create, divide, "c-------C")                                                             \
  ROW(Dist_graph_create_adjacent, divide, "c--------C")                                                   \
  ROW(Intercomm_merge, divide, "c-C")                                                                     \
  ROW(Comm_create_group, join, "c--C")                                                                    \
  ROW(Comm_create_from_group, join, "----C")                                                              \
  ROW(Intercomm_create, join, "-----C")                                                                   \
  ROW(Intercomm_create_from_groups, join, "-------C")                                                     \
  ROW(Comm_accept, join, "----C")                                                                         \
  ROW(Comm_connect, join, "----C")                                                                        \
  ROW(Comm_join, join, "-C")                                                                              \
  ROW(Comm_spawn, join, "------C-")                                                                       \
  ROW(Comm_spawn_multiple, join, "-------C-")                                                             \
  ROW(Comm_free, free_communicator, "C")                                                                  \
  ROW(Comm_disconnect, free_communicator, "C")                                                            \
                                                                                                          \
  HEADROOM_MPI_WITH_LARGE(ROW, Put, transfer, "-nt-----")                                                 \
  HEADROOM_MPI_WITH_LARGE(ROW, Get, transfer, "-nt-----")                                                 \
  HEADROOM_MPI_WITH_LARGE(ROW, Accumulate, transfer, "-nt------")                                         \
  HEADROOM_MPI_WITH_LARGE(ROW, Get_accumulate, transfer, "-nt-mu----O-")                                  \
  HEADROOM_MPI_WITH_LARGE(ROW, Rput, transfer, "-nt------")                                               \
  HEADROOM_MPI_WITH_LARGE(ROW, Rget, transfer, "-nt------")                                               \
  HEADROOM_MPI_WITH_LARGE(ROW, Raccumulate, transfer, "-nt-------")                                       \
  HEADROOM_MPI_WITH_LARGE(ROW, Rget_accumulate, transfer, "-nt-mu----O--")                                \
  ROW(Fetch_and_op, transfer, "--t----")                                                                  \
  ROW(Compare_and_swap, transfer, "---t---")                                                              \
  HEADROOM_MPI_WITH_LARGE(ROW, Win_create, other, "------")                                               \
  HEADROOM_MPI_WITH_LARGE(ROW, Win_allocate, other, "------")                                             \
  HEADROOM_MPI_WITH_LARGE(ROW, Win_allocate_shared, other, "------")                                      \
  ROW(Win_create_dynamic, other, "---")                                                                   \
  ROW(Win_attach, other, "---")                                                                           \
  ROW(Win_detach, other, "--")                                                                            \
  ROW(Win_free, other, "-")                                                                               \
  ROW(Win_fence, other, "--")                                                                             \
  ROW(Win_start, other, "---")                                                                            \
  ROW(Win_complete, other, "-")                                                                           \
  ROW(Win_post, other, "---")                                                                             \
  ROW(Win_wait, other, "-")                                                                               \
  ROW(Win_test, other, "-f")                                                                              \
  ROW(Win_lock, other, "----")                                                                            \
  ROW(Win_unlock, other, "--")                                                                            \
  ROW(Win_lock_all, other, "--")                                                                          \
  ROW(Win_unlock_all, other, "-")                                                                         \
  ROW(Win_flush, other, "--")                                                                             \
  ROW(Win_flush_all, other, "-")                                                                          \
  ROW(Win_flush_local, other, "--")                                                                       \
  ROW(Win_flush_local_all, other, "-")                                                                    \
  ROW(Win_sync, other, "-")                                                                               \
                                                                                                          \
  HEADROOM_MPI_BLOCKING_FILE(ROW, read)                                                                   \
  HEADROOM_MPI_BLOCKING_FILE(ROW, write)                                                                  \
  HEADROOM_MPI_FILE(ROW, iread)                                                                           \
  HEADROOM_MPI_FILE(ROW, iwrite)                                                                          \
  ROW(File_open, other, "-----")                                                                          \
  ROW(File_close, other, "-")                                                                             \
  ROW(File_delete, other, "--")                                                                           \
  ROW(File_sync, other, "-")                                                                              \
  ROW(File_seek, other, "---")                                                                            \
  ROW(File_seek_shared, other, "---")                                                                     \
  ROW(File_preallocate, other, "--")                                                                      \
  ROW(File_get_size, other, "--")                                                                         \
  ROW(File_set_size, other, "--")                                                                         \
  ROW(File_set_view, other, "------")                                                                     \
  ROW(File_set_info, other, "--")                                                                         \
  ROW(File_set_atomicity, other, "--")                                                                    \
                                                                                                          \
  HEADROOM_MPI_WITH_LARGE(ROW, Pack, other, "-------")                                                    \
  HEADROOM_MPI_WITH_LARGE(ROW, Unpack, other, "-------")                                                  \
  HEADROOM_MPI_WITH_LARGE(ROW, Reduce_local, other, "-----")                                              \
  ROW(Type_commit, other, "-")                                                                            \
  ROW(Type_free, other, "-")                                                                              \
  ROW(Cart_coords, other, "----")                                                                         \
  ROW(Cart_get, other, "-----")                                                                           \
  ROW(Cart_rank, other, "---")                                                                            \
  ROW(Cart_shift, other, "-----")                                                                         \
  ROW(Dims_create, other, "---")                                                                          \
  ROW(Group_translate_ranks, other, "-----")
// clang-format on

inline constexpr std::size_t most_mpi_parameters = 13;

struct MpiFunction {
  const char* name;  ///< "MPI_Send"; one letter before it starts "PMPI_Send"
  MpiAction action;
  bool has_large_counts;
  std::uint8_t parameter_count = 0;
  /// By letter, from 'A': one more than the parameter's position, or 0.
  std::array<std::uint8_t, 'z' - 'A' + 1> positions{};

  consteval MpiFunction(const char* profiling_name, MpiAction does, std::string_view parameters)
      : name(profiling_name + 1), action(does), has_large_counts(std::string_view(name).ends_with("_c")) {
    for (const char letter : parameters) {
      ++parameter_count;
      if (letter != '-') positions[index_of(letter)] = parameter_count;
    }
  }

  constexpr bool has(char letter) const { return positions[index_of(letter)] != 0; }
  constexpr std::size_t position_of(char letter) const { return positions[index_of(letter)] - 1U; }
  constexpr const char* profiling_name() const { return name - 1; }

 private:
  static constexpr std::size_t index_of(char letter) { return static_cast<std::size_t>(letter - 'A'); }
};

#define HEADROOM_MPI_ROW(name, action, parameters) MpiFunction("PMPI_" #name, MpiAction::action, parameters),
inline constexpr auto mpi_functions = std::to_array({HEADROOM_MPI_FUNCTIONS(HEADROOM_MPI_ROW)});
#undef HEADROOM_MPI_ROW

}  // namespace headroom::probe
