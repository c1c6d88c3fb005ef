/* A user's PMPI tool, which counts barriers. With LOOK_UP it finds the next function by dlsym. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

static int barriers;

__attribute__((noinline)) static int count_barrier(MPI_Comm communicator) {
#ifdef LOOK_UP
  const int result = ((int (*)(MPI_Comm))dlsym(RTLD_NEXT, "MPI_Barrier"))(communicator);
#else
  const int result = PMPI_Barrier(communicator);
#endif
  ++barriers;
  return result;
}

int MPI_Barrier(MPI_Comm communicator) {
  const int result = count_barrier(communicator);
  return barriers > 0 ? result : MPI_ERR_OTHER;
}

int MPI_Finalize(void) {
  PMPI_Allreduce(MPI_IN_PLACE, &barriers, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  const int result = PMPI_Finalize();
  printf("barriers %d\n", barriers);
  return result;
}
