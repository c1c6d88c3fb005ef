// Preloaded into headroom, it stands in for a CPU's counters: "cycles" are the nanoseconds on a CPU, and
// "instructions" the page faults. With NO_COUNTERS set, the CPU has none.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  if (number != SYS_perf_event_open || ((struct perf_event_attr*)a)->type != PERF_TYPE_HARDWARE)
    return real(number, a, b, c, d, e, f);
  if (getenv("NO_COUNTERS")) return errno = ENOENT, -1;
  struct perf_event_attr event = *(struct perf_event_attr*)a;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = event.config == PERF_COUNT_HW_CPU_CYCLES ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
  return real(number, &event, b, c, d, e, f);
}
