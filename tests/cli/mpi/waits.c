/* Two ranks that wait for each other in every way, and time that themselves: waits STEPS SCALE [few [pause]].
 * Before each call, one rank works for so many milliseconds, times SCALE. With `few`, only solve_rows does.
 * Each rank writes when it entered each call to the file enters.RANK, as nanoseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double scale;
static long* enters;
static long count;

static inline long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

#define WORK(name, spins)                                                           \
  __attribute__((noinline)) void name(double ms) {                                  \
    for (const long end = now_ns() + (long)(1e6 * ms * scale); now_ns() < end;)     \
      for (volatile int spin = 0; spin < (spins); ++spin) continue;                 \
  }
WORK(common, 200)
WORK(solve_rows, 201)
WORK(produce, 202)
WORK(digest, 203)
WORK(refine, 204)
WORK(residual, 205)
WORK(read_input, 206)
WORK(pack, 207)

#define TIMED(call) (enters[count++] = now_ns(), call)

int main(int argc, char** argv) {
  const int steps = atoi(argv[1]), is_few = argc > 3;
  int rank, done;
  double value = 1, sum;
  MPI_Request request;
  scale = atof(argv[2]);
  enters = calloc(7 * (size_t)steps, sizeof *enters);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const MPI_Comm world = MPI_COMM_WORLD;
  for (int step = 0; step < steps; ++step) {
    if (argc > 4 && (step == steps / 4 || step == 3 * steps / 4)) MPI_Pcontrol(step > steps / 2);
    common(10);
    if (rank == 1) solve_rows(30);
    TIMED(MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, world));
    if (is_few) continue;
    if (rank == 0) produce(8);
    if (rank == 0) TIMED(MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, world));
    if (rank == 1) TIMED(MPI_Recv(&sum, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, world, MPI_STATUS_IGNORE));
    if (rank == 1) digest(7);
    if (rank == 0) TIMED(MPI_Ssend(&value, 1, MPI_DOUBLE, 1, 1, world));
    if (rank == 1) TIMED(MPI_Recv(&sum, 1, MPI_DOUBLE, 0, 1, world, MPI_STATUS_IGNORE));
    if (rank == 0) refine(6);
    TIMED(MPI_Barrier(world));
    if (rank == 1) residual(5);
    TIMED(MPI_Reduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, world));
    if (rank == 0) read_input(4);
    TIMED(MPI_Bcast(&value, 1, MPI_DOUBLE, 0, world));
    if (rank == 1) pack(3);
    if (rank == 1) TIMED(MPI_Send(&value, 1, MPI_DOUBLE, 0, 2, world));
    if (rank == 0) TIMED(MPI_Irecv(&sum, 1, MPI_DOUBLE, 1, 2, world, &request));
    for (done = rank; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  FILE* file = fopen(rank == 0 ? "enters.0" : "enters.1", "w");
  for (long call = 0; call < count; ++call) fprintf(file, "%ld\n", enters[call]);
  return fclose(file);
}
