// Regions that are open at the same time although OpenMP calls neither of them nested.
#define _GNU_SOURCE
#include <alloca.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The leader runs the target task, at level 0, while its team is still waking up.
static int target_in_region(void) {
  int outer = 0, inner = 0;
#pragma omp parallel num_threads(4)
  {
    __atomic_add_fetch(&outer, 1, __ATOMIC_RELAXED);
#pragma omp master
    {
#pragma omp target nowait map(tofrom : inner)
#pragma omp parallel num_threads(1)
      ++inner;
#pragma omp taskwait
    }
  }
  return outer != 4 || inner != 1;
}

__attribute__((noinline)) static int sum_is_wrong(long value) {
  long sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += value;
  return sum != 2 * value;
}

int main(int count, char** words) {
  const int forks = count > 1 && strcmp(words[1], "fork") == 0;
  // No handler hears of this child, and its regions' data lie at other addresses than the parent's.
  const long child = forks ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : -1;
  *(volatile char*)alloca(child ? 4096 : 16) = 0;
  int wrong = 0, status = 0;
  for (int round = 0; round < 2000; ++round) wrong += forks ? sum_is_wrong(round) : target_in_region();
  if (child == 0) _exit(wrong > 0);
  if (forks) wait(&status);
  printf("%d wrong\n", wrong + (status != 0));
}
