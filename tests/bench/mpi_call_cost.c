/* Small MPI calls and nothing else: each round has MPI_Irecv, MPI_Isend, MPI_Waitall and MPI_Allreduce.
 * Prints the number of calls of all ranks, and the nanoseconds that a call of rank 0 took on average. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const long rounds = atol(argv[1]);
  double out = rank, in = 0, sum = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start_s = MPI_Wtime();
  for (long round = 0; round < rounds; ++round) {
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(&in, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  const double taken_s = MPI_Wtime() - start_s;
  if (rank == 0) printf("calls %ld ns %.2f\n", 4 * rounds * size, 1e9 * taken_s / (4.0 * (double)rounds));
  MPI_Finalize();
  return 0;
}
