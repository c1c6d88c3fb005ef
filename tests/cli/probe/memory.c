// Holds 50 MB, for a moment 100 MB more, and then none. With an argument, two forked children each add 30 MB
// to the 50 MB that they share. Prints its own peak in kB.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void* take(size_t bytes) {
  return memset(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, bytes);
}

int main(int count, char** words) {
  void* lasting = take(50000000);
  for (volatile int step = 0; step < 50000000; ++step) {}
  for (int child = 0; count > 1 && child < 2; ++child) {
    if (fork() == 0) take(30000000), usleep(700000), _exit(0);
  }
  while (wait(NULL) > 0) {}
  usleep(200000);
  if (count == 1) munmap(take(100000000), 100000000);
  munmap(lasting, 50000000);
  usleep(400000);
  char line[200];
  for (FILE* status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
    if (strncmp(line, "VmHWM:", 6) == 0) fputs(line + 6, stdout);
}
