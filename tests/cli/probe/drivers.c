// drivers threads|processes BEFORE BESIDE FIRST SECOND: the main thread computes for BEFORE seconds, starts two
// workers that compute for FIRST and SECOND, and computes for BESIDE before it waits for them.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double cpu_s(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

__attribute__((noinline)) static void* compute(void* seconds) {
  for (const double end = cpu_s() + atof(seconds); cpu_s() < end;)
    for (volatile int step = 0; step < 50000; ++step) continue;
  return NULL;
}

int main(int count, char** words) {
  const int forks = words[1][0] == 'p';
  pthread_t threads[2];
  compute(words[2]);
  for (int worker = 0; worker < 2; ++worker) {
    if (!forks) pthread_create(&threads[worker], NULL, compute, words[4 + worker]);
    if (forks && fork() == 0) return compute(words[4 + worker]), 0;
  }
  compute(words[3]);
  for (int worker = 0; worker < 2; ++worker) forks ? wait(NULL) : pthread_join(threads[worker], NULL);
}
