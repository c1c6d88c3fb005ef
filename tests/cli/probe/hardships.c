// Leaves a sampler little room, or takes its signal. Fails if it is disturbed.
#include "burn.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define BURNER(name) KEPT static void name(void) { BURN(0.06); }
BURNER(on_a_full_stack)
BURNER(with_a_small_signal_stack)
BURNER(on_a_tiny_coroutine)
BURNER(after_a_bare_reset)
BURNER(after_a_bare_block)
BURNER(after_its_own_signal)
BURNER(after_children)
BURNER(without_files)

static volatile sig_atomic_t signals_seen;
static void count_signal(int number) { ++signals_seen; }
static char canary[16 << 10];

static void check_canary(size_t bytes) {
  for (size_t at = 0; at < bytes; ++at) CHECK(canary[at] == 0);
}

static void* fill_stack(void* unused) {
  pthread_attr_t own;
  void* lowest;
  size_t bytes;
  pthread_getattr_np(pthread_self(), &own);
  pthread_attr_getstack(&own, &lowest, &bytes);
  volatile char room[(char*)&own - (char*)lowest - 1024];
  room[0] = 0;
  on_a_full_stack();
  return room[0] ? unused : NULL;
}

static void check_stacks(void) {
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, sysconf(_SC_THREAD_STACK_MIN));
  CHECK(pthread_create(&thread, &small, fill_stack, NULL) == 0 && pthread_join(thread, NULL) == 0);

  stack_t stack = {.ss_sp = canary, .ss_size = sizeof canary}, before;
  CHECK(sigaltstack(&stack, &before) == 0 && before.ss_flags == SS_DISABLE);
  with_a_small_signal_stack();
  stack.ss_flags = SS_DISABLE;
  CHECK(sigaltstack(&stack, &before) == 0 && before.ss_sp == canary && before.ss_flags == 0);
  check_canary(sizeof canary);

  ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = canary + sizeof canary - 1024, .ss_size = 1024};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, on_a_tiny_coroutine, 0);
  CHECK(swapcontext(&caller, &coroutine) == 0);
  check_canary(sizeof canary - 1024);
}

static void check_signals(void) {
  const long standard[4] = {0}, all = -1;
  for (int number = 1; number < 65; ++number) syscall(SYS_rt_sigaction, number, standard, NULL, 8);
  after_a_bare_reset();
  sigset_t mask, urgent;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, 8);
  after_a_bare_block();
  CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGURG));

  sigemptyset(&urgent);
  sigaddset(&urgent, SIGURG);
  signal(SIGURG, count_signal);
  siginfo_t info;
  sigqueue(getpid(), SIGURG, (union sigval){.sival_int = 7});
  BURN(0.02);
  CHECK(sigtimedwait(&urgent, &info, &(struct timespec){0}) == SIGURG && info.si_value.sival_int == 7);
  CHECK(sigtimedwait(&urgent, &info, &(struct timespec){0}) == -1);
  raise(SIGURG);
  CHECK(signals_seen == 0);
  sigemptyset(&mask);
  sigprocmask(SIG_SETMASK, &mask, NULL);
  CHECK(signals_seen == 1);
  after_its_own_signal();
  CHECK(signals_seen == 1);

  // As Go does: it blocks all through libc, unblocks them out of sight, and preempts its threads with SIGURG.
  sigjmp_buf unblocked;
  sigfillset(&mask);
  if (sigsetjmp(unblocked, 1) == 0) sigprocmask(SIG_SETMASK, &mask, NULL), siglongjmp(unblocked, 1);
  CHECK(raise(SIGURG) == 0 && signals_seen == 2);
}

static void* start_children(void* unused) {
  char* words[] = {"true", NULL};
  for (int count = 0; count < 12; ++count) {
    int status = -1;
    pid_t child = count % 3 == 0 ? fork() : count % 3 == 1 ? vfork() : -1;
    if (child == 0) signal(SIGURG, SIG_DFL), execvp(words[0], words), _exit(1);
    if (child < 0) CHECK(posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
  return unused;
}

static void check_children(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, start_children, NULL) == 0);
  start_children(NULL);
  pthread_join(thread, NULL);
  CHECK(signal(SIGURG, SIG_DFL) == count_signal);
  after_children();
}

// This call fails with EINTR after any handler, whatever its flags.
static void check_waits(void) {
  const int file = epoll_create1(0);
  struct epoll_event event;
  for (int count = 0; count < 50; ++count) CHECK(syscall(SYS_epoll_pwait, file, &event, 1, 1, NULL, 8) == 0);
  static char zeros[8 << 20];
  const int source = open("/dev/zero", O_RDONLY);
  FOR_SECONDS(0.06) CHECK(read(source, zeros, sizeof zeros) == sizeof zeros);
}

int main(void) {
  cpu_seconds();
  check_stacks();
  check_signals();
  check_children();
  check_waits();
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
  while (open("/dev/null", O_RDONLY) >= 0) {}
  without_files();
}
