// OpenMP regions of known imbalance. Work is sleep, so that it needs no free core. The program prints what it
// measured itself: for each region, its time and the mean thread's work.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static double work_s;

static void work(int milliseconds) {
  const double begin = omp_get_wtime();
  usleep(1000 * milliseconds);
  const double duration = omp_get_wtime() - begin;
#pragma omp atomic
  work_s += duration;
}

__attribute__((noinline)) static void uneven(void) {
#pragma omp parallel num_threads(2)
  work(omp_get_thread_num() == 0 ? 10 : 30);
}

// Both threads do the same in all, so only timing each barrier shows the imbalance.
__attribute__((noinline)) static void alternating(void) {
#pragma omp parallel num_threads(2)
  {
    work(omp_get_thread_num() == 0 ? 1 : 20);
#pragma omp barrier
    work(omp_get_thread_num() == 0 ? 20 : 1);
  }
}

// The tasks run while the threads wait at a barrier.
__attribute__((noinline)) static void tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int task = 0; task < 4; ++task) {
#pragma omp task
    work(10);
  }
}

// The inner teams' work goes to the outer region, where it is spread over four threads and not two.
__attribute__((noinline)) static void nested(void) {
  const double before = work_s;
#pragma omp parallel num_threads(2)
  {
    const int outer = omp_get_thread_num();
#pragma omp parallel num_threads(2)
    {
      work(outer == 0 ? 5 : 15);
#pragma omp barrier
      work(outer == 0 ? 5 : 15);
    }
  }
  work_s = (before + work_s) / 2;
}

static void measure(const char* name, void (*region)(void), int instances) {
  work_s = 0;
  const double begin = omp_get_wtime();
  for (int instance = 0; instance < instances; ++instance) region();
  printf("%s %f %f\n", name, omp_get_wtime() - begin, work_s / 2);
}

int main(int argc, char** argv) {
  const int instances = atoi(argv[1]);
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  work(1);
  measure("uneven", uneven, instances);
  if (argc > 2) abort();
  measure("alternating", alternating, instances);
  measure("tasks", tasks, instances);
  measure("nested", nested, instances);
}
