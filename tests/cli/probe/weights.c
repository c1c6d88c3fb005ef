// Spends CPU time as its argument says, and prints the seconds that it has measured for each function.
#include "burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define TIMED(seconds, call) do { const double begin = cpu_seconds(); call; seconds += cpu_seconds() - begin; } while (0)

enum { area_bytes = 4 << 20 };
static double* shared_seconds;

KEPT void computes(double seconds) { BURN(seconds); }
KEPT void copies(int file, char* area) { CHECK(read(file, area, area_bytes) == area_bytes); }
KEPT void touches(volatile char* area) {
  for (long at = 0; at < area_bytes; at += 4096) area[at] = 1;
}

static void use_the_kernel(void) {
  const int file = open("/dev/urandom", O_RDONLY);
  char* area = mmap(NULL, area_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  double computing = 0, copying = 0, touching = 0;
  while (computing < 0.4) {
    TIMED(copying, copies(file, area));
    TIMED(computing, computes(copying - computing));
  }
  madvise(area, area_bytes, MADV_NOHUGEPAGE);
  while (touching < 0.2) {
    madvise(area, area_bytes, MADV_DONTNEED);
    TIMED(touching, touches(area));
  }
  printf("computes %f\ncopies %f\ntouches %f\n", computing, copying, touching);
}

KEPT void* piece(void* length) {
  TIMED(*shared_seconds, BURN(0.0005 + 0.003 * *(double*)length));
  return NULL;
}

static void start_many(int are_processes) {
  shared_seconds = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  while (*shared_seconds < 0.8) {
    double length = drand48();
    pthread_t thread;
    if (!are_processes) CHECK(pthread_create(&thread, NULL, piece, &length) == 0 && pthread_join(thread, NULL) == 0);
    if (are_processes && fork() == 0) piece(&length), _exit(0);
    if (are_processes) wait(NULL);
  }
  printf("piece %f\n", *shared_seconds);
}

KEPT void unseen(void) { BURN(0.3); }

// By setcontext, which the probe cannot see.
static void block_signals(void) {
  ucontext_t context;
  volatile int passes = 0;
  double computing = 0;
  getcontext(&context);
  if (++passes == 1) sigfillset(&context.uc_sigmask), setcontext(&context);
  if (passes == 2) unseen(), sigemptyset(&context.uc_sigmask), setcontext(&context);
  TIMED(computing, computes(0.2));
  printf("computes %f\n", computing);
}

int main(int argc, char** argv) {
  double computing = 0;
  if (strcmp(argv[1], "kernel") == 0) use_the_kernel();
  if (strcmp(argv[1], "threads") == 0) start_many(0);
  if (strcmp(argv[1], "processes") == 0) start_many(1);
  if (strcmp(argv[1], "blocked") == 0) block_signals();
  if (strcmp(argv[1], "plain") != 0) return 0;
  TIMED(computing, computes(0.5));
  printf("computes %f\n", computing);
}
