// Three loops that take a sixth, a third and half of the time, and page faults that belong to none of them.
#include <stdlib.h>
#include <sys/mman.h>

#define KERNEL(name, steps)                                    \
  __attribute__((noipa)) double name(double value) {           \
    for (int step = 0; step < steps; ++step) value = value * 0.999 + 1; \
    return value;                                              \
  }
KERNEL(sixth, 50000)
KERNEL(third, 100000)
KERNEL(half, 150000)

__attribute__((noipa)) void touch_pages(void) {
  char* pages = mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int offset = 0; offset < 1 << 20; offset += 4096) pages[offset] = 1;
  munmap(pages, 1 << 20);
}

int main(int argc, char** argv) {
  double value = 0;
  for (int round = 0; round < atoi(argv[1]); ++round) {
    value = half(third(sixth(value)));
    touch_pages();
  }
  return value < 0;
}
