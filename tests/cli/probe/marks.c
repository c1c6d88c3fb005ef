// Tasks, frames and a pause. It reaches the collector as the ITT API's stub does.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  uint64_t words[3];
} Id;

#define ITT(type, name) ((type(*)())dlsym(collector, "__itt_" #name))

#define BURNER(name)                                            \
  __attribute__((noipa)) static void name(void) {               \
    for (const clock_t end = clock() + 100000; clock() < end;)  \
      for (volatile int step = 0; step < 200000; ++step) {}     \
  }
BURNER(while_paused)
BURNER(while_collecting)

int main(int argc, char** argv) {
  void* collector = dlopen(getenv("INTEL_LIBITTNOTIFY64"), RTLD_LAZY);
  if (!collector || !dlsym(collector, "__itt_api_version")) return 1;
  const Id none = {{0}};
  void* solver = ITT(void*, domain_create)("solver");
  void* step = ITT(void*, string_handle_create)("step");
  void* halo = ITT(void*, string_handle_create)("halo <b>");
  if (*(int*)solver == 0 || step != ITT(void*, string_handle_create)("step")) return 2;

  ITT(void, pause)();
  ITT(void, task_begin)(solver, none, none, step);
  while_paused();
  ITT(void, task_end)(solver);
  ITT(void, resume)();
  while_collecting();

  for (int count = 0; count < 3; ++count) {
    ITT(void, frame_begin_v3)(solver, NULL);  // which ends the one before
    ITT(void, task_begin)(solver, none, none, step);
    usleep(20000);
    ITT(void, task_begin)(solver, none, none, halo);
    usleep(10000);
    ITT(void, task_end)(solver);
    ITT(void, task_end)(solver);
  }
  ITT(void, frame_end_v3)(solver, NULL);
  ITT(void, task_end)(solver);  // one too many

  void* screen = ITT(void*, domain_create)("screen");
  const uint64_t now = ITT(uint64_t, get_timestamp)();
  const uint64_t durations[] = {5000000, 10000000, 10000001, 25000000, 25000001, 50000000, 50000000};
  for (int index = 0; index < 7; ++index) ITT(void, frame_submit_v3)(screen, NULL, now - durations[index], now);

  void (*begin)(void*, Id, Id, void*) = dlsym(collector, "__itt_task_begin");
  void (*end)(void*) = dlsym(collector, "__itt_task_end");
  void* tiny = ITT(void*, string_handle_create)("tiny");
  for (int count = 0; count < atoi(argv[1]); ++count) begin(solver, none, none, tiny), end(solver);
}
