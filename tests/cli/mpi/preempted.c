/* Both ranks need the same CPU time for `balanced`, and rank 1 needs more for `uneven`. During every eighth
 * call of `balanced` on rank 1, a rival that is no part of the recording takes that rank's CPU.
 *   preempted FIFO rival   is the rival, which reads its orders from the FIFO
 *   preempted FIFO         is a rank */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static inline double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define WORK(name, spins)                                                       \
  __attribute__((noinline)) void name(double seconds) {                         \
    const double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;           \
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)                           \
      for (volatile int spin = 0; spin < (spins); ++spin) continue;             \
  }
WORK(balanced, 20000)
WORK(uneven, 20001)

static void bind_to(int cpu) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

int main(int argc, char** argv) {
  int rank, cpu;
  const int fifo = open(argv[1], O_RDWR);
  if (argc > 2) {
    while (read(fifo, &cpu, sizeof cpu) == sizeof cpu) {
      bind_to(cpu);
      balanced(0.002);
    }
    return 1;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  bind_to(cpu = sched_getcpu());
  for (int step = 0; step < 320; ++step) {
    if (rank == 1 && step % 8 == 0 && write(fifo, &cpu, sizeof cpu) < 0) return 1;
    balanced(0.003);
    MPI_Barrier(MPI_COMM_WORLD);
    if (step % 32 != 4) continue;
    uneven(rank == 1 ? 0.008 : 0.002);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  return MPI_Finalize();
}
