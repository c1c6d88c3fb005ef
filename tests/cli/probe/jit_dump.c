// Generates code that calls `callee`, and announces the jitdump that is its argument.
#include "burn.h"
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
// push rbp; mov rbp, rsp; call rdi; pop rbp; ret
static const unsigned char caller[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
// stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret
static const unsigned caller[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

KEPT void callee(void) { BURN(0.15); }

int main(int argc, char **argv) {
  CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(argv[1], O_RDONLY), 0) != MAP_FAILED);
  char *code = mmap((void *)0x20000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  CHECK(code != MAP_FAILED);
  memcpy(code, caller, sizeof caller);
  __builtin___clear_cache(code, code + sizeof caller);
  ((void (*)(void (*)(void)))code)(callee);
}
