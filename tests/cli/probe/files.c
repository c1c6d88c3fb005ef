// Uses files in many ways, each through a function of its own, or with an argument uses very many files.
#define _GNU_SOURCE
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define APART __attribute__((noipa)) static
#define CHECK(condition) \
  if (!(condition)) abort()

static char block[100000];
static volatile size_t thousand = 1000;  // so that a fortified build checks it

static int create(const char* path) { return open(path, O_RDWR | O_CREAT | O_TRUNC, 0600); }

APART void by_posix(void) {
  const int file = create("posix <b>");
  struct iovec parts[2] = {{block, 100}, {block, 200}};
  errno = EDOM;
  CHECK(write(file, block, 1000) == 1000 && errno == EDOM);
  CHECK(writev(file, parts, 2) == 300 && pwrite(file, block, 50, 0) == 50 && pwritev(file, parts, 1, 0) == 100);
  CHECK(pread(file, block, thousand, 0) == 1000 && preadv(file, parts, 2, 0) == 300);
  lseek(file, 1200, SEEK_SET);
  CHECK(read(file, block, thousand) == 100);
  fsync(file);
  close(file);
  CHECK(write(file, block, 1) == -1 && errno == EBADF);
}

APART void print_lines(void) {
  FILE* file = fopen("stream", "w");
  for (int line = 0; line < 100000; ++line) fprintf(file, "%8d", line), putc_unlocked('\n', file);
  CHECK(fwrite(block, 1, sizeof block, file) == sizeof block);
  fclose(file);
}

APART void scan_lines(void) {
  FILE* file = fopen("stream", "r");
  for (int number; fscanf(file, "%d", &number) == 1;) {}
  while (getc(file) != EOF) {}
  fclose(file);
}

APART void copy(void) {
  const int from = open("stream", O_RDONLY), to = create("copy");
  CHECK(sendfile(to, from, NULL, 5000) == 5000);
  close(from), close(to);
}

APART void asynchronously(void) {
  struct aiocb request = {.aio_fildes = create("aio"), .aio_buf = block, .aio_nbytes = 7000};
  aio_write(&request);
  while (aio_error(&request) == EINPROGRESS) aio_suspend(&(const struct aiocb*){&request}, 1, NULL);
  CHECK(aio_return(&request) == 7000);
  close(request.aio_fildes);
}

// Each takes the descriptor that a file has just had.
APART void use_no_file(void) {
  int ends[2];
  CHECK(pipe(ends) == 0 && write(ends[1], block, 10) == 10 && read(ends[0], block, 10) == 10);
  close(ends[0]), close(ends[1]);
  const int files[] = {open("/proc/self/maps", O_RDWR * 0), open("/dev/zero", O_RDONLY), memfd_create("m", 0)};
  CHECK(read(files[0], block, 10) == 10 && read(files[1], block, 10) == 10 && write(files[2], block, 10) == 10);
  for (int index = 0; index < 3; ++index) close(files[index]);
}

APART void pass_on(void) {
  const int first = create("first"), second = create("second");
  CHECK(write(first, block, 1) == 1 && write(dup(second), block, 2) == 2);
  dup2(second, first);
  CHECK(write(first, block, 4) == 4);
  if (fork() == 0) _exit(write(first, block, 8) != 8);
  wait(NULL);
  if (vfork() == 0) dup2(second, 1), execlp("head", "head", "-c16", "/dev/zero", NULL);
  wait(NULL);
}

int main(int count, char** words) {
  for (int number = 0; count > 1 && number < atoi(words[1]); ++number) {
    static int heavy;
    char path[20];
    if (number == 0) heavy = create("heavy");
    sprintf(path, "small%d", number);
    const int file = create(path);
    CHECK(write(file, block, 10) == 10 && pwrite(heavy, block, 100, 0) == 100);
    close(file), unlink(path);
  }
  if (count > 1) return 0;
  by_posix(), use_no_file(), print_lines(), use_no_file(), scan_lines(), copy(), asynchronously(), pass_on();
  fwprintf(fopen("flushed at exit", "w"), L"%ls", L"wide");
}
