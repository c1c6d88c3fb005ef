/* Runs kernels on data of a given size, and prints the time of one call of each.
   Usage: driver BYTES SECONDS NAME:TYPE:ARRAYS:INDEX... */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef double Kernel(long n, void *a, void *b, void *c, void *d, int *index);

/* The data repeats after this many bytes, which no branch predictor can learn. */
enum { PATTERN_BYTES = 8 << 20 };

static uint32_t random_bits(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(state >> 32);
}

static double now_s(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Reals from 0.5 to 1.5, and integers from 0 to 255. */
#define PATTERN(T, value)                                                     \
  if (!strcmp(type, #T)) {                                                    \
    static T *data;                                                           \
    if (!data) {                                                              \
      data = malloc(PATTERN_BYTES);                                           \
      for (size_t i = 0; i < PATTERN_BYTES / sizeof(T); i++) data[i] = value; \
    }                                                                         \
    *element_bytes = sizeof(T);                                               \
    return (const char *)data;                                                \
  }

static const char *pattern_of(const char *type, long *element_bytes) {
  PATTERN(double, 0.5 + random_bits() / 4294967296.0)
  PATTERN(float, 0.5f + (float)random_bits() / 4294967296.0f)
  PATTERN(long, random_bits() >> 24)
  PATTERN(int, (int)(random_bits() >> 24))
  PATTERN(short, (short)(random_bits() >> 24))
  PATTERN(uint8_t, (uint8_t)(random_bits() >> 24))
  exit(2);
}

static void fill(char *array, long bytes, const char *pattern, int phase) {
  const long skipped = phase * 65536L, piece = PATTERN_BYTES - skipped;
  for (long done = 0; done < bytes; done += piece)
    memcpy(array + done, pattern + skipped, (size_t)(bytes - done < piece ? bytes - done : piece));
}

static void fill_index(int *index, long n, const char *kind) {
  const int is_random = !strcmp(kind, "random");
  for (long i = 0; i < n; i++) {
    const long near = i + (random_bits() >> 28);
    index[i] = (int)(is_random ? (long)((uint64_t)random_bits() * (uint64_t)n >> 32) : near < n ? near : i);
  }
}

/* The fastest of batches of 0.2 ms or more: whatever else runs on the machine can only slow one down. */
static double call_time_s(Kernel *kernel, long n, char **arrays, int *index, double seconds) {
  double fastest = 1e9;
  long calls = 1;
  for (const double end = now_s() + seconds; fastest == 1e9 || now_s() < end;) {
    const double start = now_s();
    for (long call = 0; call < calls; call++) kernel(n, arrays[0], arrays[1], arrays[2], arrays[3], index);
    const double elapsed = now_s() - start;
    if (elapsed < 2e-4) calls *= 2;
    else if (elapsed / (double)calls < fastest) fastest = elapsed / (double)calls;
  }
  return fastest;
}

int main(int argc, char **argv) {
  const long bytes = atol(argv[1]);
  char *pool = aligned_alloc(4096, (size_t)(bytes / 4096 + 16) * 4096);
  for (int word = 3; word < argc; word++) {
    char name[64], type[16], index_kind[16];
    int array_count;
    if (sscanf(argv[word], "%63[^:]:%15[^:]:%d:%15s", name, type, &array_count, index_kind) != 4) return 2;
    long element_bytes;
    const char *pattern = pattern_of(type, &element_bytes);
    const int has_index = strcmp(index_kind, "none") != 0;
    const long n = bytes / (array_count * element_bytes + 4 * has_index);

    /* Half of the kernels get arrays on cache lines, and half get them as malloc aligns them. */
    char *arrays[4] = {0}, *next = pool + strlen(name) % 2 * 16;
    for (int array = 0; array < array_count; array++) {
      fill(arrays[array] = next, n * element_bytes, pattern, array);
      next += (n * element_bytes / 64 + 5) * 64;
    }
    if (has_index) fill_index((int *)next, n, index_kind);
    Kernel *kernel = (Kernel *)dlsym(dlopen(NULL, RTLD_NOW), name);
    printf("%s %.6g\n", name, call_time_s(kernel, n, arrays, (int *)next, atof(argv[2])));
  }
  return 0;
}
