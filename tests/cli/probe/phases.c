// A set-up and a solver, which prints its own wall time and the CPU time of its parts.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline double seconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define SPIN(steps) \
  for (long step = 0, end = (steps); step < end; ++step) __asm__ volatile("nop")
#define BURN(cpu_s)                                                                  \
  for (const double until = seconds(CLOCK_THREAD_CPUTIME_ID) + (cpu_s);              \
       seconds(CLOCK_THREAD_CPUTIME_ID) < until;)                                    \
  SPIN(300000)
#define KEPT __attribute__((noipa))

static double wall_s, cpu_s;

KEPT void shared(double each_s) { BURN(each_s); }

KEPT void set_up(void) {
#pragma omp parallel
  shared(0.15);
  usleep(100000);
}

KEPT void solve(void) {
  wall_s -= seconds(CLOCK_MONOTONIC);
#pragma omp parallel
  shared(0.25);
  usleep(200000);
  wall_s += seconds(CLOCK_MONOTONIC);
  cpu_s = 0.25 * omp_get_max_threads();
}

KEPT void of_step(long steps) { SPIN(steps); }
KEPT void of_other(long steps) { SPIN(steps); }

__attribute__((always_inline)) static inline void short_step(long steps) {
#pragma omp parallel
  {
    const double begin_s = seconds(CLOCK_THREAD_CPUTIME_ID);
    of_step(steps);
#pragma omp atomic
    cpu_s += seconds(CLOCK_THREAD_CPUTIME_ID) - begin_s;
  }
}

KEPT void other_step(long steps) {
#pragma omp parallel
  of_other(steps);
}

/// Each call takes a twentieth of a sample's period.
KEPT void alternate(void) {
  while (cpu_s < 0.8) {
    const double begin_s = seconds(CLOCK_MONOTONIC);
    short_step(rand() % 1000000);
    wall_s += seconds(CLOCK_MONOTONIC) - begin_s;
    other_step(rand() % 1000000);
  }
}

int main(int argc, char** argv) {
  if (strcmp(argv[1], "alternate") == 0) {
    alternate();
  } else {
    set_up();
    if (strcmp(argv[1], "solve") == 0) solve();
  }
  printf("%f %f\n", wall_s, cpu_s);
}
