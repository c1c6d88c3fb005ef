// Blocks in the way that its argument names. Prints, for each function that does so, its name and the time
// for which the kernel counted it as neither running nor ready.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa)) static
#define MEASURE(function)                              \
  do {                                                 \
    const double before = blocked();                   \
    function();                                        \
    printf("%s %f\n", #function, blocked() - before); \
  } while (0)

static double seconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static double blocked(void) {
  for (;;) {
    double ready[2], off = 0;
    for (int turn = 0; turn < 2; ++turn) {
      FILE* file = fopen("/proc/thread-self/schedstat", "r");
      if (fscanf(file, "%*f %lf", &ready[turn]) != 1) abort();
      fclose(file);
      if (turn == 0) off = seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID);
    }
    if (ready[0] == ready[1]) return off - 1e-9 * ready[0];
  }
}

APART void burn(double time) {
  for (const double end = seconds(CLOCK_THREAD_CPUTIME_ID) + time; seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
    for (volatile int count = 0; count < 5000; ++count) {}
}

static int ends[2], word;
static pthread_t other;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;

// Not by sleeping: a helper that sleeps while the others wait for it counts as the thread that works.
static void idle(double time) {
  const int never = 0;
  syscall(SYS_futex, &never, FUTEX_WAIT, 0, &(struct timespec){0, 1e9 * time});
}

static void* send_late(void* unused) { return idle(0.1), (void*)write(ends[1], "x\n", 2); }
static void* hold(void* unused) {
  pthread_mutex_lock(&lock);
  sem_post(&is_held);
  idle(0.1);
  return pthread_mutex_unlock(&lock), NULL;
}
static void start(void* (*routine)(void*)) { pthread_create(&other, NULL, routine, NULL); }

APART void long_sleep(void) { usleep(100000); }
APART void short_sleeps(void) {
  for (int count = 0; count < 4000; ++count) usleep(20);
}
APART void read_pipe(void) {
  if (read(ends[0], &word, 2) != 2) abort();
}
APART void read_stream(void) {
  char line[9];
  if (!fgets(line, sizeof line, fdopen(ends[0], "r"))) abort();
}
APART void poll_socket(void) { poll(&(struct pollfd){ends[0], POLLIN}, 1, 100); }
APART void read_socket(void) { recv(ends[0], &word, 2, 0); }
APART void take_lock(void) { pthread_mutex_lock(&lock); }
APART void join(void) { pthread_join(other, NULL); }
APART void wait_for_child(void) {
  if (fork() == 0) idle(0.1), _exit(0);
  wait(NULL);
}
APART void call_futex(void) {
  if (syscall(SYS_futex, &word, FUTEX_WAIT, word, &(struct timespec){0, 100000000}) != -1 || errno != ETIMEDOUT)
    abort();
}
// It takes CPU time, and on a busy machine it is preempted.
APART void never_block(void) {
  static char block[1 << 24];
  const int file = open("/dev/zero", O_RDONLY);
  for (const double end = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.1; seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
    if (read(file, block, sizeof block) < 0) abort();
}

static sigjmp_buf way_out;
static void jump(int signal) { siglongjmp(way_out, 1); }
static void* read_forever(void* unused) { return (void*)read(ends[0], &word, 1); }
static void leave_waits_unended(void) {
  void* result;
  start(read_forever);
  pthread_cancel(other);
  pthread_join(other, &result);
  if (result != PTHREAD_CANCELED) abort();
  signal(SIGALRM, jump);
  if (sigsetjmp(way_out, 1) == 0) ualarm(1000, 0), read_forever(NULL);
}

static void wrapped(void) {
  if (pipe(ends) != 0) abort();
  leave_waits_unended();
  MEASURE(never_block);
  MEASURE(long_sleep);
  MEASURE(short_sleeps);
  start(send_late);
  MEASURE(read_pipe);
  start(send_late);
  MEASURE(read_stream);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  MEASURE(poll_socket);
  start(send_late);
  MEASURE(read_socket);
  start(hold);
  sem_wait(&is_held);
  MEASURE(take_lock);
  start(send_late);
  MEASURE(join);
  MEASURE(wait_for_child);
  MEASURE(call_futex);
}

APART void raw_sleeps(void) {
  for (int count = 0; count < 200; ++count) syscall(SYS_nanosleep, &(struct timespec){0, 3000000}, NULL);
}
APART void* hold_stream(void* unused) {
  flockfile(stdout);
  sem_post(&is_held);
  idle(0.6);
  return funlockfile(stdout), NULL;
}
APART void inner_lock(void) { fflush(stdout); }

static void unwrapped(void) {
  MEASURE(raw_sleeps);
  start(hold_stream);
  sem_wait(&is_held);
  MEASURE(inner_lock);
}

APART void* never_woken(void* unused) {
  burn(0.05);
  sem_post(&is_held);
  return (void*)(long)sleep(100);
}

static void unended(int is_killed) {
  start(never_woken);
  sem_wait(&is_held);
  const double begin = seconds(CLOCK_MONOTONIC);
  burn(0.4);
  printf("never_woken %f\n", seconds(CLOCK_MONOTONIC) - begin);
  fflush(stdout);
  if (is_killed) raise(SIGKILL);
}

#ifdef _OPENMP
#include <omp.h>
// Prints the blocked time of both threads, to the end of the process.
static void team(void) {
  double sum = -blocked(), since = 0;
  for (int step = 0; step < 20; ++step) {
#pragma omp parallel num_threads(2) reduction(+ : sum)
    {
      const int is_worker = omp_get_thread_num();
      if (is_worker && step == 0) sum -= blocked();
      burn(is_worker ? 0.006 : 0.001);
#pragma omp barrier
#pragma omp critical
      burn(0.002);
      burn(step % 2 == is_worker ? 0.004 : 0.001);
      if (is_worker && step == 19) sum += blocked(), since = seconds(CLOCK_MONOTONIC);
    }
    burn(step == 19 ? 0.15 : 0.005);
  }
  printf("team %f\n", sum + blocked() + seconds(CLOCK_MONOTONIC) - since);
}
#endif

int main(int count, char** words) {
  sem_init(&is_held, 0, 0);
  burn(0.05);
  if (strcmp(words[1], "wrapped") == 0) wrapped();
  if (strcmp(words[1], "unwrapped") == 0) unwrapped();
  if (strcmp(words[1], "exit") == 0 || strcmp(words[1], "kill") == 0) unended(words[1][0] == 'k');
#ifdef _OPENMP
  if (strcmp(words[1], "team") == 0) team();
#endif
}
