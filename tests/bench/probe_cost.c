// What the probe costs a program that uses libgomp, to about 0.2%. Preloaded before the probe, this sends the
// regions of every other time step straight to libgomp. Both halves then share one process's memory layout,
// which alone moves a team's speed by 2%.
//
//   cc -O2 -shared -fPIC probe_cost.c -o probe_cost.so
//   export LD_PRELOAD=./probe_cost.so REGIONS_A_STEP=492
//   headroom record --sampler timers --frequency 1 -o run -- lulesh2.0 -s 30 -q

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef void Parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
typedef void Barrier(void);

enum { most_steps = 100000 };

static double step_begins_s[most_steps];
static long steps, regions, regions_a_step;
/// In a cache line of its own, since the team reads it.
static struct {
  _Alignas(64) Parallel* parallel;
  Barrier* barrier;
} next;

/// Of four steps the middle two are probed, so that a steady drift cancels.
static void begin_step(void) {
  void* library = (steps + 1) / 2 % 2 ? RTLD_NEXT : dlopen("libgomp.so.1", RTLD_NOW);
  next.parallel = (Parallel*)dlsym(library, "GOMP_parallel");
  next.barrier = (Barrier*)dlsym(library, "GOMP_barrier");
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  step_begins_s[steps++] = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags) {
  if (regions++ % regions_a_step == 0 && steps < most_steps) begin_step();
  next.parallel(body, data, threads, flags);
}

void GOMP_barrier(void) { next.barrier(); }

__attribute__((constructor)) static void read_step_length(void) {
  const char* text = getenv("REGIONS_A_STEP");
  regions_a_step = text ? atol(text) : 0;
  if (regions_a_step > 0) return;
  fputs("set REGIONS_A_STEP to the parallel regions of one time step\n", stderr);
  exit(2);
}

static int by_value(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

__attribute__((destructor)) static void print_cost(void) {
  static double ratios[most_steps / 4];
  size_t count = 0;
  for (const double* begin = step_begins_s; begin + 4 < step_begins_s + steps; begin += 4)
    ratios[count++] = (begin[3] - begin[1]) / (begin[1] - begin[0] + begin[4] - begin[3]);
  if (count == 0) return;
  qsort(ratios, count, sizeof *ratios, by_value);
  printf("probed steps take %.4fx the time, the median of %zu comparisons\n", ratios[count / 2], count);
}
