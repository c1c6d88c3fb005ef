// Preloaded into headroom, to make something happen at an exact step of its work.
//   MISHAP_AT    "CALL NAME": open, fsync, rename or link, on a path that holds NAME
//   MISHAP_RANK  only on this rank
//   MISHAP       "full": the call fails as on a full disk. "unsupported": as on a file system that lacks it.
//                Otherwise the process writes its id into the file `held`, and waits: for the file `go` if
//                this is "wait", and else for a signal.
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(const char* call, const char* path) {
  const char* place = getenv("MISHAP_AT");
  const char* rank = getenv("MISHAP_RANK");
  const char* own_rank = getenv("OMPI_COMM_WORLD_RANK");
  if (strncmp(place, call, strlen(call)) != 0 || !strstr(path, place + strlen(call))) return 0;
  if (rank && (!own_rank || strcmp(rank, own_rank) != 0)) return 0;
  if (strcmp(getenv("MISHAP"), "full") == 0) return errno = ENOSPC;
  if (strcmp(getenv("MISHAP"), "unsupported") == 0) return errno = EOPNOTSUPP;
  if (access("go", F_OK) == 0) return 0;
  FILE* held = fopen("held", "w");
  fprintf(held, "%d\n", getpid());
  fclose(held);
  while (strcmp(getenv("MISHAP"), "wait") != 0) pause();
  while (access("go", F_OK) != 0) usleep(10000);
  return 0;
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  return fails("open ", path) ? -1 : syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int open64(const char* path, int flags, ...) __attribute__((alias("open")));

int rename(const char* from, const char* to) {
  return fails("rename ", to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int link(const char* from, const char* to) {
  return fails("link ", to) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int fsync(int descriptor) {
  char link[32];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) < 0) return -1;
  return fails("fsync ", path) ? -1 : syscall(SYS_fsync, descriptor);
}
