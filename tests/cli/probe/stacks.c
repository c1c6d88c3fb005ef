// Spends a while under each kind of frame that is hard to unwind. Its arguments are libraries made of this file,
// each with its own name for PLUGIN.
#include "burn.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

KEPT static void leaf(void) { BURN(0.08); }

#ifdef PLUGIN
KEPT void PLUGIN(void) { leaf(); NO_TAIL_CALL; }
KEPT void enter(void) { PLUGIN(); NO_TAIL_CALL; }
#else

KEPT void large_frame(int bytes) {
  _Alignas(64) volatile char aligned[64];
  volatile char room[bytes];
  aligned[0] = room[0] = 0;
  leaf();
  NO_TAIL_CALL;
}

KEPT void handler(int number) { leaf(); NO_TAIL_CALL; }
KEPT void raises(void) {
  static char stack[1 << 20];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
  sigfillset(&action.sa_mask);
  sigaction(SIGUSR1, &action, NULL);
  raise(SIGUSR1);
  NO_TAIL_CALL;
}

KEPT void reads_the_clock(void) {
  struct timespec time;
  FOR_SECONDS(0.08) for (int count = 0; count < 5000; ++count) clock_gettime(CLOCK_MONOTONIC, &time);
}

KEPT void coroutine(void) { leaf(); NO_TAIL_CALL; }
KEPT void switches(void) {
  static char stack[16 << 10];
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  callee.uc_link = &caller;
  makecontext(&callee, coroutine, 0);
  swapcontext(&caller, &callee);
}

KEPT void bottom(void) { BURN(0.25); }
KEPT void recurses(int depth) { depth > 0 ? recurses(depth - 1) : bottom(); NO_TAIL_CALL; }

// As a BLAS kernel: no table, no frame pointer, and a stack that is moved and aligned.
void kernel(long rounds);
// Calls its argument, as Python's trampolines do.
extern const char trampoline[], trampoline_end[];
// Neither its stack pointer nor its frame pointer leads anywhere.
void lost(long rounds, void (*then)(void));
#if defined(__x86_64__)
__asm__(".text; .type kernel, @function; kernel:"
        "sub $24, %rsp; mov %rbx, (%rsp); mov %rbp, 8(%rsp); mov %rsp, %rbx; sub $30000, %rsp; and $-4096, %rsp;"
        "mov $1, %ebp; 1: pshufd $1, 64(%rsp), %xmm0; dec %rdi; jnz 1b; movabs $0xc3c3c3c3c3c3c3c3, %rax;"
        "mov %rbx, %rsp; mov (%rsp), %rbx; mov 8(%rsp), %rbp; add $24, %rsp; ret; .size kernel, . - kernel;"
        ".globl trampoline, trampoline_end; trampoline: sub $8, %rsp; call *%rdi; add $8, %rsp; ret; trampoline_end: nop;"
        ".type lost, @function; lost: .cfi_startproc; mov %rsp, %r8; mov %rbp, %r9; mov $8, %rsp; mov $24, %rbp;"
        "1: dec %rdi; jnz 1b; xchg %rsp, %rax; xchg %r8, %rax; xchg %rax, %rsp; mov %r9, %rbp; jmp *%rsi;"
        ".cfi_endproc; .size lost, . - lost; .globl just_returns; just_returns: ret");
#else
__asm__(".text; .type kernel, %function; kernel:"
        "sub sp, sp, 176; stp x29, x30, [sp, 16]; mov x29, 1; mov x30, 1; 1: subs x0, x0, 1; b.ne 1b;"
        "ldp x29, x30, [sp, 16]; add sp, sp, 176; ret; .size kernel, . - kernel;"
        ".globl trampoline, trampoline_end; trampoline: stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret; trampoline_end: nop;"
        ".type lost, %function; lost: mov x9, sp; mov x10, x29; mov x11, x30; mov x29, 16; mov x30, 16; mov sp, x29;"
        "1: subs x0, x0, 1; b.ne 1b; mov sp, x9; mov x29, x10; mov x30, x11; br x1; .size lost, . - lost;"
        ".globl just_returns; just_returns: ret");
#endif
void just_returns(void);

KEPT void calls_kernel(int bytes) {
  volatile char room[bytes];  // so that its own frame is found by the frame pointer, which the kernel has saved
  room[0] = 0;
  FOR_SECONDS(0.08) kernel(200000);
}
KEPT void loses_its_stack(void) { FOR_SECONDS(0.08) lost(200000, just_returns); }

KEPT void called_by_generated_code(void) { leaf(); NO_TAIL_CALL; }
KEPT void generates(void) {
  char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, trampoline, trampoline_end - trampoline);
  __builtin___clear_cache(code, code + 4096);
  ((void (*)(void (*)(void)))code)(called_by_generated_code);
  NO_TAIL_CALL;
}

KEPT void loads(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  CHECK(library);
  ((void (*)(void))dlsym(library, "enter"))();
  dlclose(library);
}

int main(int argc, char** argv) {
  large_frame(4 << 20);
  raises();
  reads_the_clock();
  switches();
  recurses(5000);
  calls_kernel(100);
  loses_its_stack();
  generates();
  for (int index = 1; index < argc; ++index) loads(argv[index]);
}
#endif
