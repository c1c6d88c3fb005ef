// Pauses its set-up and its end, and prints how long the rest took. With TOOL, it is a library instead that
// takes MPI_Pcontrol as another profiler would.
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#ifdef TOOL
int MPI_Pcontrol(const int level, ...) {
  va_list rest;
  va_start(rest, level);
  if (level == 5) {
    const char* name = va_arg(rest, const char*);
    fprintf(stderr, "the tool got %s %g\n", name, va_arg(rest, double));
  }
  va_end(rest);
  return PMPI_Pcontrol(level);
}
#else
#define BURNER(name)                                           \
  __attribute__((noipa)) static void name(void) {              \
    for (const clock_t end = clock() + 200000; clock() < end;) \
      for (volatile int step = 0; step < 200000; ++step) {}    \
  }
BURNER(set_up)
BURNER(solve)

int main(void) {
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Pcontrol(0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) set_up();
  usleep(200000);
  MPI_Pcontrol(2);
  MPI_Barrier(MPI_COMM_WORLD);
  const double begin_s = MPI_Wtime();
  if (MPI_Pcontrol(1) != MPI_SUCCESS) return 1;
  MPI_Pcontrol(5, "solver", 2.5);
  solve();
  usleep(100000);
  MPI_Pcontrol(0);
  printf("%f\n", MPI_Wtime() - begin_s);
  MPI_Finalize();
}
#endif
