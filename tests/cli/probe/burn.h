// BURN computes for some seconds of the thread's CPU time, in the function that uses it.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEPT __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("")
#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "line %d fails\n", __LINE__), exit(1)

static inline double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define FOR_SECONDS(seconds) for (const double end_ = cpu_seconds() + (seconds); cpu_seconds() < end_;)
#define BURN(seconds) \
  FOR_SECONDS(seconds) for (long step_ = 0; step_ < 200000; ++step_) __asm__ volatile("")
