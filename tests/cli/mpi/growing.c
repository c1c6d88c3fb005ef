// A weakly scaled chain of ranks with a halo exchange and a reduction, which scales well.
// Usage: growing STEPS CELLS [TERM...], where each TERM plants something that grows with the ranks:
// alltoall, gather, collect, loop or memory. With `pairs`, the first two stay within pairs of ranks.

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { block = 16, bytes_per_rank = 8 << 20, most_ranks = 1024 };

static int rank, ranks;
static double given[most_ranks * block], taken[most_ranks * block];
static volatile double sink = 1;

__attribute__((noinline)) static void relax(long cells) {
  double value = sink;
  for (long cell = 0; cell < cells; ++cell) value = value * 0.999 + 0.5;
  sink = value;
}

__attribute__((noinline)) static void find_owners(long cells) {
  double value = sink;
  for (int owner = 0; owner < ranks; ++owner) {
    for (long cell = 0; cell < cells / 1000; ++cell) value = value * 0.998 + owner;
  }
  sink = value;
}

static void exchange_halo(void) {
  MPI_Request requests[4];
  int count = 0;
  for (int peer = rank - 1; peer <= rank + 1; peer += 2) {
    if (peer < 0 || peer >= ranks) continue;
    MPI_Irecv(taken + count * block, block, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[count]);
    MPI_Isend(given, block, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[count + 1]);
    count += 2;
  }
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void collect_on_first_rank(void) {
  if (rank > 0) MPI_Send(given, block, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
  for (int peer = 1; rank == 0 && peer < ranks; ++peer)
    MPI_Recv(taken, block, MPI_DOUBLE, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static int has_term(char** arguments, const char* term) {
  while (*arguments && strcmp(*arguments, term) != 0) ++arguments;
  return *arguments != NULL;
}

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int steps = atoi(arguments[1]);
  const long cells = atol(arguments[2]);

  const size_t bytes = has_term(arguments, "memory") ? (size_t)ranks * bytes_per_rank : 1;
  volatile char* table = malloc(bytes);
  for (size_t byte = 0; byte < bytes; byte += 4096) table[byte] = 1;

  MPI_Comm group = MPI_COMM_WORLD;
  if (has_term(arguments, "pairs")) MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &group);
  for (int step = 0; step < steps; ++step) {
    relax(cells);
    exchange_halo();
    if (has_term(arguments, "loop")) find_owners(cells);
    if (has_term(arguments, "alltoall")) MPI_Alltoall(given, block, MPI_DOUBLE, taken, block, MPI_DOUBLE, group);
    if (has_term(arguments, "gather")) MPI_Gather(given, block, MPI_DOUBLE, taken, block, MPI_DOUBLE, 0, group);
    if (has_term(arguments, "collect")) collect_on_first_rank();
    MPI_Allreduce(given, taken, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  free((void*)table);
  return 0;
}
