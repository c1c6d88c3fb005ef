// Threads that each burn CPU time in one kernel under a caller of their own, and say how much.
//   workers SECONDS [move]
// With "move", the first thread changes its CPU as it goes.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double seconds;
static int moves;

static double cpu_s(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

__attribute__((noipa)) static void kernel(void) {
  for (volatile int step = 0; step < 1000000; ++step) continue;
}

__attribute__((noipa)) static double work(double wanted_s) {
  const double start_s = cpu_s();
  while (cpu_s() < start_s + wanted_s) kernel();
  return cpu_s() - start_s;
}

__attribute__((noipa)) static void* light(void* unused) {
  printf("light %f\n", work(seconds / 3));
  return unused;
}

__attribute__((noipa)) static void* heavy(void* unused) {
  pthread_t thread;
  pthread_create(&thread, NULL, light, NULL);
  cpu_set_t allowed, one;
  sched_getaffinity(0, sizeof allowed, &allowed);
  double sum_s = 0;
  for (int turn = 0, cpu = -1; turn < 4; ++turn) {
    do cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (moves) sched_setaffinity(0, sizeof one, &one);
    sum_s += work(seconds / 6);
  }
  printf("heavy %f\n", sum_s);
  pthread_join(thread, NULL);
  return unused;
}

int main(int count, char** words) {
  seconds = atof(words[1]);
  moves = count > 2;
  pthread_t thread;
  pthread_create(&thread, NULL, heavy, NULL);
  return pthread_join(thread, NULL);
}
