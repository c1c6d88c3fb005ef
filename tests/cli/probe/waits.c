// Waits, threads and locks with known callers. Prints how long the two kinds of nap took.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa)) static

static pthread_mutex_t locks[1000];
static sem_t is_held;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

APART void nap(int microseconds) { usleep(microseconds); }
APART void read_input(void) { nap(10000); }
APART void write_output(void) { nap(30000); }

APART void make_locks(void) {
  for (int index = 0; index < 1000; ++index) pthread_mutex_init(&locks[index], NULL);
}

APART void* hold_lock(void* unused) {
  pthread_mutex_lock(&locks[0]);
  sem_post(&is_held);
  while (locks[0].__data.__lock != 2) sched_yield();  // until there is a waiter
  pthread_mutex_unlock(&locks[0]);
  return NULL;
}

APART void start_holder(pthread_t* thread) { pthread_create(thread, NULL, hold_lock, NULL); }

APART void take_lock(void) {
  pthread_mutex_lock(&locks[0]);
  pthread_mutex_unlock(&locks[0]);
}

int main(void) {
  make_locks();
  sem_init(&is_held, 0, 0);
  double reading = 0, writing = 0;
  for (int round = 0; round < 3; ++round) {
    pthread_t thread;
    start_holder(&thread);
    sem_wait(&is_held);
    take_lock();
    pthread_join(thread, NULL);
    for (int free = 0; free < 100; ++free) take_lock();
    const double begin = now();
    read_input();
    const double middle = now();
    write_output();
    reading += middle - begin;
    writing += now() - middle;
  }
  printf("%f %f\n", reading, writing);
}
