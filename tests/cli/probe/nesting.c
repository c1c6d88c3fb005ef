// Regions inside regions. For each shape the program prints the region that holds its gain, the shape's time
// and the least that it could take, as it measured them. Work is sleep, except in `crowded`.
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PRAGMA(text) _Pragma(#text)
#define TEAM PRAGMA(omp parallel num_threads(2))
#define ALONE PRAGMA(omp parallel if (never))
#define SHAPE(name) __attribute__((noinline)) static void name(void)

static long work_ns;
static volatile int never;

static void work(int milliseconds) {
  const double begin = omp_get_wtime();
  usleep(1000 * milliseconds);
  __atomic_add_fetch(&work_ns, (long)(1e9 * (omp_get_wtime() - begin)), __ATOMIC_SEQ_CST);
}

static void uneven(void) { work(omp_get_thread_num() == 0 ? 80 : 10); }

static double cpu_s(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

__attribute__((noinline)) static void compute(double seconds) {
  for (const double end = cpu_s() + seconds; cpu_s() < end;)
    for (int step = 0; step < 20000; ++step) (void)never;
  __atomic_add_fetch(&work_ns, (long)(1e9 * seconds), __ATOMIC_SEQ_CST);
}

SHAPE(in_one_thread) { ALONE ALONE for (int step = 0; step < 2; ++step) TEAM uneven(); }
SHAPE(serialised) {
  TEAM {
    const int length = omp_get_thread_num() == 0 ? 40 : 5;
    ALONE {
      work(length);
      PRAGMA(omp barrier)
      ALONE work(length);
    }
  }
}
SHAPE(inner_uneven) { TEAM TEAM uneven(); }
SHAPE(inner_alternating) {
  TEAM TEAM {
    uneven();
    PRAGMA(omp barrier)
    work(omp_get_thread_num() == 0 ? 10 : 80);
  }
}
SHAPE(inner_critical) { TEAM TEAM PRAGMA(omp critical) work(30); }
SHAPE(one_inner_team) { TEAM PRAGMA(omp master) TEAM work(80); }
SHAPE(by_turns) { TEAM for (int step = 0; step < 2; ++step) PRAGMA(omp single) TEAM work(40); }
SHAPE(in_tasks) { TEAM PRAGMA(omp single) PRAGMA(omp task) TEAM uneven(); }
SHAPE(three_levels) { TEAM ALONE TEAM TEAM uneven(); }
SHAPE(brief_inner_team) {
  TEAM {
    work(80);
    PRAGMA(omp parallel num_threads(4)) (void)never;
  }
}
SHAPE(league) { PRAGMA(omp teams num_teams(1)) TEAM uneven(); }

static void descend(int levels) {
  if (levels == 0) return work(40);
  TEAM PRAGMA(omp master) descend(levels - 1);
}

// On two CPUs, the long inner team leaves nothing to gain.
SHAPE(crowded) {
  TEAM {
    const double seconds = omp_get_thread_num() == 0 ? 0.2 : 0.001;
    TEAM compute(seconds);
  }
}

SHAPE(sampled) { ALONE TEAM compute(omp_get_thread_num() == 0 ? 0.5 : 0.1); }

#ifndef __clang__
// What GCC before 4.9 made of a region.
void GOMP_parallel_start(void (*body)(void*), void* data, unsigned threads);
void GOMP_parallel_end(void);
static void old_form_body(void* data) { uneven(); }
static void old_form_alone(void* data) {
  GOMP_parallel_start(old_form_body, data, 2), old_form_body(data), GOMP_parallel_end();
}
SHAPE(old_form) { GOMP_parallel_start(old_form_alone, 0, 1), old_form_alone(0), GOMP_parallel_end(); }
#endif

static void measure(const char* name, void (*shape)(void), int threads) {
  work_ns = 0;
  const double begin = omp_get_wtime();
  shape();
  printf("%s %f %f\n", name, omp_get_wtime() - begin, 1e-9 * work_ns / threads);
}
#define MEASURE(name, threads) measure(#name, name, threads)

int main(int count, char** words) {
  omp_set_max_active_levels(20);
  if (count > 1) return strcmp(words[1], "crowded") == 0 ? MEASURE(crowded, 2) : MEASURE(sampled, 2), 0;
  TEAM work(1);
  descend(12);
  MEASURE(in_one_thread, 2), MEASURE(serialised, 2), MEASURE(inner_uneven, 4), MEASURE(inner_alternating, 4);
  MEASURE(inner_critical, 4), MEASURE(one_inner_team, 2), MEASURE(by_turns, 2), MEASURE(in_tasks, 2);
  MEASURE(three_levels, 8), MEASURE(brief_inner_team, 2), MEASURE(league, 2);
#ifndef __clang__
  MEASURE(old_form, 2);
#endif
}
