// Prints the thread's CPU time for one call of each kind, in ns: the least of several rounds. Run it in an
// empty folder, plainly and under `headroom record`.
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static double cpu_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e9 * time.tv_sec + time.tv_nsec;
}

#define TIME(name, count, call)                         \
  do {                                                  \
    double least = 1e9;                                 \
    for (int round = 0; round < 7; ++round) {           \
      const double begin = cpu_ns();                    \
      for (int index = 0; index < count; ++index) call; \
      const double each = (cpu_ns() - begin) / count;   \
      if (each < least) least = each;                   \
    }                                                   \
    printf("%s %.1f\n", name, least);                   \
  } while (0)

int main(void) {
  static char block[65536];
  struct stat status;
  int there[2], back[2];
  const int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
  FILE* stream = fopen("text", "w");
  TIME("fwrite_8", 500000, fwrite(block, 8, 1, stream));
  TIME("fprintf", 100000, fprintf(stream, "%d\n", index));
  TIME("write_8", 20000, write(file, block, 8));
  TIME("pread_8", 20000, pread(file, block, 8, 0));
  TIME("pwrite_64k", 2000, pwrite(file, block, sizeof block, 0));
  TIME("stat", 10000, stat("data", &status));
  TIME("open_close", 5000, close(open("data", O_RDONLY)));
  if (pipe(there) != 0 || pipe(back) != 0) return 1;
  if (fork() == 0) {
    close(there[1]);
    while (read(there[0], block, 1) == 1) write(back[1], block, 1);
    _exit(0);
  }
  TIME("pipe_round_trip", 2000, (write(there[1], block, 1), read(back[0], block, 1)));
}
