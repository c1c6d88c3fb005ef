// One region of two threads for each construct at which OpenMP makes a thread wait. Work is sleep, so that it
// needs no free core. The program prints each region's time and its mean thread's work, as it measured them.
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define PRAGMA(text) _Pragma(#text)
#define TEAM PRAGMA(omp parallel num_threads(2))
#define REGION(name) __attribute__((noinline)) static void name(void)
#define IS_FIRST (omp_get_thread_num() == 0)

enum { long_ms = 40 };
static long work_ns;
static int has_begun, cell;
static volatile int never;

static void work(int milliseconds) {
  const double begin = omp_get_wtime();
  __atomic_store_n(&has_begun, 1, __ATOMIC_SEQ_CST);
  usleep(1000 * milliseconds);
  __atomic_add_fetch(&work_ns, (long)(1e9 * (omp_get_wtime() - begin)), __ATOMIC_SEQ_CST);
}

// Leaves a task to the other thread, unless that has gone to sleep: libomp does not wake it for a task.
static void await_start(void) {
  const double begin = omp_get_wtime();
  while (!__atomic_load_n(&has_begun, __ATOMIC_SEQ_CST) && omp_get_wtime() < begin + 0.1) usleep(100);
  __atomic_add_fetch(&work_ns, (long)(1e9 * (omp_get_wtime() - begin)), __ATOMIC_SEQ_CST);
}

REGION(copyprivate) {
  TEAM {
    int length;
    PRAGMA(omp single copyprivate(length)) { work(long_ms), length = 5; }
    work(length);
  }
}

REGION(cancellable) {
  TEAM {
    PRAGMA(omp cancel parallel if (never))
    PRAGMA(omp for schedule(dynamic)) for (int i = 0; i < 1; ++i) work(long_ms / 2);
    PRAGMA(omp sections) { work(long_ms / 2); }
    if (IS_FIRST) work(long_ms / 2);
    PRAGMA(omp barrier)
    work(1);
  }
}

REGION(task_reduction) {
  TEAM {
    PRAGMA(omp for reduction(task, + : cell)) for (int i = 0; i < 2; ++i) {
      PRAGMA(omp task in_reduction(+ : cell)) work(i ? long_ms : 1), ++cell;
    }
#if __GNUC__ >= 12
    PRAGMA(omp scope reduction(task, + : cell)) {
      PRAGMA(omp task in_reduction(+ : cell)) work(IS_FIRST ? long_ms : 1), ++cell;
    }
#endif
    work(1);
  }
}

#define AFTER_A_TASK(name, ...)                         \
  REGION(name) {                                        \
    TEAM PRAGMA(omp single) PRAGMA(omp taskgroup) {     \
      PRAGMA(omp task depend(out : cell)) work(long_ms); \
      await_start();                                    \
      __VA_ARGS__                                       \
    }                                                   \
  }
AFTER_A_TASK(group_end)
AFTER_A_TASK(plain_taskwait, PRAGMA(omp taskwait))
AFTER_A_TASK(taskwait_depend, PRAGMA(omp taskwait depend(in : cell)) work(5);)
AFTER_A_TASK(undeferred, PRAGMA(omp task if (0) depend(in : cell)) work(10);)
AFTER_A_TASK(task_in_a_wait, PRAGMA(omp task) work(long_ms / 2); PRAGMA(omp taskwait))
AFTER_A_TASK(target_update, PRAGMA(omp target update to(cell) depend(in : cell)))
// The long wait comes after so many short ones that the probe has stopped timing each.
AFTER_A_TASK(after_quick_waits, const double begin = omp_get_wtime();
             PRAGMA(omp task if (0)) for (int i = 0; i < 1010; ++i) { PRAGMA(omp taskwait) }
             __atomic_add_fetch(&work_ns, (long)(1e9 * (omp_get_wtime() - begin)), __ATOMIC_SEQ_CST);
             PRAGMA(omp taskwait))

REGION(taskloop) {
  TEAM PRAGMA(omp single) {
    const int creator = omp_get_thread_num();
    PRAGMA(omp taskloop num_tasks(2)) for (int i = 0; i < 2; ++i) {
      if (omp_get_thread_num() == creator) await_start();
      work(omp_get_thread_num() == creator ? 10 : long_ms);
    }
  }
}

#pragma omp declare target(work, work_ns, has_begun)
REGION(target_task) {
  TEAM PRAGMA(omp single) PRAGMA(omp target nowait) work(long_ms);
}

REGION(held_critical) { TEAM PRAGMA(omp critical) work(long_ms); }
REGION(held_named_critical) { TEAM PRAGMA(omp critical(named)) work(long_ms); }

REGION(held_lock) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  TEAM omp_set_lock(&lock), work(long_ms), omp_unset_lock(&lock);
}

REGION(held_nest_lock) {
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock);
  TEAM {
    omp_set_nest_lock(&lock), omp_set_nest_lock(&lock);
    work(long_ms);
    omp_unset_nest_lock(&lock), omp_unset_nest_lock(&lock);
  }
}

REGION(held_mutex) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  TEAM pthread_mutex_lock(&mutex), work(long_ms), pthread_mutex_unlock(&mutex);
}

REGION(held_in_a_serial_region) { TEAM PRAGMA(omp parallel if (never)) PRAGMA(omp critical) work(long_ms); }

REGION(held_ordered) {
  TEAM PRAGMA(omp for ordered schedule(static, 1)) for (int i = 0; i < 4; ++i) PRAGMA(omp ordered) work(20);
}

REGION(held_doacross) {
  TEAM PRAGMA(omp for ordered(2) schedule(static, 1)) for (int i = 0; i < 4; ++i) for (int j = 0; j < 1; ++j) {
    PRAGMA(omp ordered depend(sink : i - 1, j))
    work(20);
    PRAGMA(omp ordered depend(source))
  }
}

REGION(skipped_ordered) {
  TEAM PRAGMA(omp for ordered schedule(static, 1)) for (int i = 0; i < 4; ++i) {
    if (i == 0) PRAGMA(omp ordered) work(long_ms);
  }
}

REGION(tried_lock) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
  TEAM work(IS_FIRST || !omp_test_lock(&lock) ? long_ms : 0);
  omp_unset_lock(&lock);
}

REGION(many_loops_ahead) {
  TEAM for (int loop = 0; loop < 20; ++loop) {
    if (loop == 0 && IS_FIRST) work(long_ms);
    PRAGMA(omp for schedule(dynamic) nowait) for (int i = 0; i < 2; ++i) (void)never;
  }
}

static void measure(const char* name, void (*region)(void)) {
  work_ns = has_begun = 0;
  const double begin = omp_get_wtime();
  region();
  printf("%s %f %f\n", name, omp_get_wtime() - begin, 1e-9 * work_ns / 2);
}
#define MEASURE(name) measure(#name, name)

int main(void) {
  TEAM work(1);
  MEASURE(copyprivate), MEASURE(cancellable), MEASURE(task_reduction), MEASURE(group_end);
  MEASURE(plain_taskwait), MEASURE(taskwait_depend), MEASURE(undeferred), MEASURE(task_in_a_wait);
  MEASURE(after_quick_waits), MEASURE(taskloop), MEASURE(held_critical), MEASURE(held_named_critical);
  MEASURE(held_lock), MEASURE(held_nest_lock), MEASURE(held_mutex), MEASURE(held_in_a_serial_region);
  MEASURE(held_ordered), MEASURE(held_doacross), MEASURE(skipped_ordered), MEASURE(tried_lock);
  MEASURE(many_loops_ahead);
#ifndef __clang__  // libomp gives these to threads of its own
  MEASURE(target_update), MEASURE(target_task);
#endif
}
