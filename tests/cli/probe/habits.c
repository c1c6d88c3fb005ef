// What programs do that a preloaded library, or a sampling signal, could disturb. Exits with the line of the
// first check that fails.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) \
  if (!(condition)) exit(__LINE__)

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define BURNER(name)                                                    \
  __attribute__((noipa)) static void name(void) {                       \
    for (const double end = cpu_seconds() + 0.06; cpu_seconds() < end;) \
      for (volatile int step = 0; step < 200000; ++step) {}             \
  }
BURNER(with_default_actions)
BURNER(with_signals_blocked)
BURNER(in_a_coroutine)
BURNER(in_a_forked_child)
BURNER(after_an_exec)

static volatile sig_atomic_t signals_seen;
static void count_signal(int number) { ++signals_seen; }
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void* block_signals(void* argument) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  with_signals_blocked();
  pthread_exit(argument);
}

static void unlock(void* held) { pthread_mutex_unlock(held); }

static void* wait_for_ever(void* unused) {
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(unlock, &mutex);
  for (;;) pthread_cond_wait(&never, &mutex);
  pthread_cleanup_pop(0);
}

static void* return_at_once(void* argument) { return argument; }

static void check_threads(void) {
  pthread_t thread;
  void* result = NULL;
  CHECK(pthread_create(&thread, NULL, block_signals, &thread) == 0);
  CHECK(pthread_join(thread, &result) == 0 && result == &thread);
  CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  CHECK(pthread_mutex_trylock(&mutex) == 0);
  pthread_attr_t small;
  pthread_attr_init(&small);
  CHECK(pthread_attr_setstacksize(&small, sysconf(_SC_THREAD_STACK_MIN)) == 0);
  for (int count = 0; count < 400; ++count)
    CHECK(pthread_create(&thread, &small, return_at_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void check_signals(void) {
  for (int number = 1; number < NSIG; ++number) signal(number, count_signal);
  with_default_actions();
  CHECK(signals_seen == 0);
  CHECK(raise(SIGURG) == 0 && raise(SIGPROF) == 0 && signals_seen == 2);
  const struct itimerval often = {{0, 2000}, {0, 2000}}, never = {{0, 0}, {0, 0}};
  setitimer(ITIMER_REAL, &often, NULL);
  CHECK(poll(NULL, 0, 60000) == -1 && errno == EINTR);
  setitimer(ITIMER_REAL, &never, NULL);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  with_default_actions();
  for (int count = 0; count < 200; ++count) {
    for (volatile int step = 0; step < 100000; ++step) {}
    CHECK(usleep(1) == 0 && poll(NULL, 0, 0) == 0);
  }
}

static void check_errors(void) {
  CHECK(dlopen("./absent.so", RTLD_NOW) == NULL);
  pthread_mutexattr_t checking;
  pthread_mutexattr_init(&checking);
  pthread_mutexattr_settype(&checking, PTHREAD_MUTEX_ERRORCHECK);
  pthread_mutex_t checked;
  errno = EDOM;
  CHECK(pthread_mutex_init(&checked, &checking) == 0 && pthread_mutex_lock(&checked) == 0);
  CHECK(pthread_mutex_lock(&checked) == EDEADLK && usleep(6000) == 0 && errno == EDOM);
  CHECK(dlerror() != NULL);
  CHECK(fsync(99) == -1 && errno == EBADF);
}

static void check_coroutine(void) {
  static char stack[64 << 10];
  ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, in_a_coroutine, 0);
  CHECK(swapcontext(&caller, &coroutine) == 0);
}

int main(int argc, char** argv) {
  if (argc > 1) return after_an_exec(), 0;
  CHECK(errno == 0);
  CHECK(open("/dev/null", O_RDONLY) == 3);
  check_errors();
  check_signals();
  check_threads();
  check_coroutine();
  if (fork() == 0) {
    in_a_forked_child();
    execl(argv[0], argv[0], "again", NULL);
  }
  int status = -1;
  CHECK(waitpid(-1, &status, 0) > 0 && status == 0);
}
