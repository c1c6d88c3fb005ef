// Every OpenMP construct that the probe stands in the way of. The sums do not depend on the schedule.
#include <omp.h>
#include <stdio.h>

enum { size = 1000 };
static long cells[size];

static long fibonacci(int n) {
  long first = 0, second = 0;
  if (n < 2) return n;
#pragma omp task shared(first)
  first = fibonacci(n - 1);
#pragma omp task shared(second)
  second = fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

#define PRAGMA(text) _Pragma(#text)
#define LOOP(...)                                \
  PRAGMA(omp parallel for schedule(__VA_ARGS__)) \
  for (int i = 3; i < size; i += 2) cells[i] += i;

void constructs(void) {
  LOOP(static, 7) LOOP(dynamic, 7) LOOP(guided, 7) LOOP(runtime)
  LOOP(monotonic : dynamic, 7) LOOP(monotonic : guided, 7) LOOP(monotonic : runtime) LOOP(nonmonotonic : runtime)
#pragma omp parallel sections
  {
    cells[0] += 1;
#pragma omp section
    cells[2] += 2;
  }
  long reduced = 0, number = 0, threads = 0, cancelled = 0;
#pragma omp parallel reduction(task, + : reduced)
#pragma omp single
  for (int i = 0; i < 10; ++i) {
#pragma omp task in_reduction(+ : reduced)
    reduced += i;
  }
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel
  {
    omp_set_lock(&lock);
    threads += 1 + omp_get_thread_num();
    omp_unset_lock(&lock);
#pragma omp for schedule(dynamic)
    for (int i = 0; i < size; ++i) cells[i] *= 3;
#pragma omp single
    {
      number = fibonacci(15);
#pragma omp taskloop grainsize(10)
      for (int i = 5; i < size; i += 5) cells[i] += 1;
#pragma omp taskgroup
      {
#pragma omp task depend(out : cells[4]) priority(1)
        cells[4] += 5;
#pragma omp task depend(inout : cells[4])
        cells[4] *= 7;
      }
    }
  }
#pragma omp parallel reduction(+ : cancelled)
  {
    if (omp_get_thread_num() == 1) {
#pragma omp cancel parallel
    }
#pragma omp barrier
    cancelled += 1;
  }
  long sum = 0;
  for (int i = 0; i < size; ++i) sum += cells[i] * (i + 1);
  printf("%ld %ld %ld %ld %ld\n", sum, reduced, number, threads, cancelled);
}

int main(void) { constructs(); }
