#include "jobs/probe/mpi_library.hpp"

#include "jobs/probe/loaded_binaries.hpp"

namespace headroom::probe {
namespace {

constexpr MpiLibrary mpich_library{.proc_null = -1,
                                   .any_source = -2,
                                   .root = -3,
                                   .truncation_error = 14,
                                   .error_in_status = 17,
                                   .pending_error = 18,
                                   .in_place = UINT64_MAX,
                                   .status_ignore = 1,
                                   .world = 0x4400'0000,
                                   .self = 0x4400'0001,
                                   .null_communicator = 0x0400'0000,
                                   .null_request = 0x2c00'0000,
                                   .no_op = 0x5800'000e};

/// The program may hold a copy of a library's variable, which is then the one that all use.
MpiHandle address_of_variable(const char* name) {
  SymbolRange found;
  any_loaded_binary(
      [&](const dl_phdr_info& binary) { return bool(found = DynamicSection(binary).variable(name)); });
  return found.begin;
}

MpiLibrary open_mpi_library() {
  return {.is_open_mpi = true,
          .proc_null = -2,
          .any_source = -1,
          .root = -4,
          .truncation_error = 15,
          .error_in_status = 18,
          .pending_error = 19,
          .in_place = 1,
          .status_ignore = 0,
          .world = address_of_variable("ompi_mpi_comm_world"),
          .self = address_of_variable("ompi_mpi_comm_self"),
          .null_communicator = address_of_variable("ompi_mpi_comm_null"),
          .null_request = address_of_variable("ompi_request_null"),
          .no_op = address_of_variable("ompi_mpi_op_no_op")};
}

int answer_of(NextFunction& question, auto... arguments) {
  int answer = 0;
  question.call(arguments..., &answer);
  return answer;
}

}  // namespace

bool find_mpi_library() {
  bool is_known = false, is_open_mpi = false;
  // Each mpi.h defines MPI_COMM_DUP_FN as its own function. Tools may define PMPI_Init too, but not the rest.
  any_loaded_binary([&](const dl_phdr_info& binary) {
    const DynamicSection symbols(binary);
    if (!symbols.function("PMPI_Init") || !symbols.function("PMPI_Type_size_x")) return false;
    is_open_mpi = bool(symbols.function("OMPI_C_MPI_COMM_DUP_FN"));
    is_known = is_open_mpi || symbols.function("MPIR_Dup_fn");
    return true;
  });
  if (is_known) mpi_library = is_open_mpi ? open_mpi_library() : mpich_library;
  return is_known && mpi_library.world != 0;
}

int error_class_of(int error) {
  static constinit NextFunction error_class("PMPI_Error_class");
  return answer_of(error_class, error);
}

std::uint64_t bytes_of_type(MpiHandle type) {
  static constinit NextFunction type_size("PMPI_Type_size_x");
  std::int64_t bytes = 0;
  type_size.call(type, &bytes);
  return bytes > 0 ? static_cast<std::uint64_t>(bytes) : 0;
}

int rank_in(MpiHandle communicator) {
  static constinit NextFunction rank("PMPI_Comm_rank");
  return answer_of(rank, communicator);
}

int size_of(MpiHandle communicator) {
  static constinit NextFunction size("PMPI_Comm_size");
  return answer_of(size, communicator);
}

bool is_intercommunicator(MpiHandle communicator) {
  static constinit NextFunction test_inter("PMPI_Comm_test_inter");
  return answer_of(test_inter, communicator) != 0;
}

int peers_in(MpiHandle communicator) {
  static constinit NextFunction remote_size("PMPI_Comm_remote_size");
  return is_intercommunicator(communicator) ? answer_of(remote_size, communicator) : size_of(communicator);
}

int destinations_in(MpiHandle communicator) {
  static constinit NextFunction topology_of("PMPI_Topo_test"), dimensions("PMPI_Cartdim_get"),
      neighbors("PMPI_Graph_neighbors_count"), degrees("PMPI_Dist_graph_neighbors_count");
  const int cartesian = mpi_library.is_open_mpi ? 1 : 2, distributed_graph = 3;
  const int topology = answer_of(topology_of, communicator);
  if (topology == cartesian) return 2 * answer_of(dimensions, communicator);
  if (topology != distributed_graph) return answer_of(neighbors, communicator, rank_in(communicator));
  int sources = 0, destinations = 0;
  answer_of(degrees, communicator, &sources, &destinations);
  return destinations;
}

MpiGroup::MpiGroup(MpiHandle communicator, bool is_remote) {
  static constinit NextFunction local_group("PMPI_Comm_group"), remote_group("PMPI_Comm_remote_group");
  (is_remote ? remote_group : local_group).call(communicator, &handle_);
}

MpiGroup::~MpiGroup() {
  static constinit NextFunction free_group("PMPI_Group_free");
  free_group.call(&handle_);
}

void MpiGroup::translate(int count, const int* ranks, const MpiGroup& other, int* ranks_in_other) const {
  static constinit NextFunction translate_ranks("PMPI_Group_translate_ranks");
  translate_ranks.call(handle_, count, ranks, other.handle_, ranks_in_other);
}

}  // namespace headroom::probe
