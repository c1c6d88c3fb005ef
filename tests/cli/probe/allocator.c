// A program whose allocator takes a lock before the probe has started, with a dlsym that allocates, as that of
// glibc 2.31 does.
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>

void* __libc_calloc(size_t count, size_t size);
void* dlvsym(void* handle, const char* name, const char* version);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void* calloc(size_t count, size_t size) {
  pthread_mutex_t arena;
  pthread_mutex_lock(&lock);
  pthread_mutex_init(&arena, NULL);
  void* memory = __libc_calloc(count, size);
  pthread_mutex_unlock(&lock);
  return memory;
}

void* dlsym(void* handle, const char* name) {
  void* volatile error = calloc(1, 32);
  return error ? dlvsym(handle, name, "GLIBC_2.2.5") : NULL;
}

static void allocate_early(void) { void* volatile memory = calloc(1, 1); }
__attribute__((section(".preinit_array"), used)) static void (*early)(void) = allocate_early;

int main(void) { puts("started"); }
