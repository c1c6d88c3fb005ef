// Preloaded into headroom, it changes the perf events that are asked for.
//   Software counters stand in for the CPU's: "cycles" are nanoseconds on a CPU, and "instructions" page
//   faults. NO_COUNTERS   the CPU has none ONLY_PROCESS  events on all processes see only this one
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  if (number != SYS_perf_event_open) return real(number, a, b, c, d, e, f);
  struct perf_event_attr event = *(struct perf_event_attr*)a;
  if (event.type == PERF_TYPE_HARDWARE) {
    if (getenv("NO_COUNTERS")) return errno = ENOENT, -1;
    event.type = PERF_TYPE_SOFTWARE;
    event.config =
        event.config == PERF_COUNT_HW_CPU_CYCLES ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
  }
  return real(number, &event, (int)b == -1 ? atol(getenv("ONLY_PROCESS")) : b, c, d, e, f);
}
