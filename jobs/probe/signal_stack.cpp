#include "jobs/probe/signal_stack.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <csignal>
#include <utility>

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/system_call.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

/// Handlers of the program that ask for an alternate stack, and have none or a small one, run there too.
constexpr std::size_t signal_stack_bytes = 256 << 10;
constexpr std::size_t guard_bytes = 64 << 10;

constinit NextFunction next_sigaltstack("sigaltstack");
/// Of threads that have ended.
constinit std::array<std::atomic<char*>, 64> spare_stacks{};

struct SignalStacks {
  char* ours = nullptr;
  stack_t programs{};  ///< what the program believes to be installed while ours is
};
constinit thread_local SignalStacks signal_stacks;

char* take_stack() {
  for (std::atomic<char*>& spare : spare_stacks) {
    if (char* stack = spare.load(std::memory_order_relaxed) ? spare.exchange(nullptr) : nullptr) return stack;
  }
  const long address =
      system_call(SYS_mmap, nullptr, guard_bytes + signal_stack_bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (address < 0) return nullptr;
  system_call(SYS_mprotect, address, guard_bytes, PROT_NONE);
  return reinterpret_cast<char*>(address) + guard_bytes;  // NOLINT(performance-no-int-to-ptr)
}

/// For one of the program's handlers with ours on top of it. The kernel's frame holds all vector registers.
bool has_room(const stack_t& stack) {
  constexpr unsigned long kernel_frame_size = 51;  // AT_MINSIGSTKSZ
  const KeptErrno kept;
  return (stack.ss_flags & SS_DISABLE) == 0 &&
         stack.ss_size >= (32 << 10) + 2 * ::getauxval(kernel_frame_size);
}

void replace_small_stack() {
  stack_t present{};
  system_call(SYS_sigaltstack, nullptr, &present);
  if (present.ss_sp == signal_stacks.ours) return;
  const stack_t ours{.ss_sp = signal_stacks.ours, .ss_size = signal_stack_bytes};
  signal_stacks.programs = present;
  if (!has_room(present)) system_call(SYS_sigaltstack, &ours, nullptr);
}

}  // namespace

void look_up_signal_stack_function() { next_sigaltstack.address(); }

bool install_signal_stack() {
  if (!signal_stacks.ours) signal_stacks.ours = take_stack();
  if (signal_stacks.ours) replace_small_stack();
  return signal_stacks.ours != nullptr;
}

void release_signal_stack() {
  if (!signal_stacks.ours) return;
  stack_t present{};
  system_call(SYS_sigaltstack, nullptr, &present);
  if (present.ss_sp == signal_stacks.ours &&
      system_call(SYS_sigaltstack, &signal_stacks.programs, nullptr) != 0)
    return;
  char* stack = std::exchange(signal_stacks, {}).ours;
  for (std::atomic<char*>& spare : spare_stacks) {
    if (char* none = nullptr; spare.compare_exchange_strong(none, stack)) return;
  }
  system_call(SYS_munmap, stack - guard_bytes, guard_bytes + signal_stack_bytes);
}

HEADROOM_EXPORT int sigaltstack(const stack_t* stack, stack_t* before) noexcept {
  if (!signal_stacks.ours || !is_this_process()) return next_sigaltstack.call(stack, before);
  // No signal may come while a small stack is installed.
  const std::uint64_t all = ~std::uint64_t{0};
  std::uint64_t mask = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &mask, sizeof mask);
  const int result = next_sigaltstack.call(stack, before);
  if (result == 0 && before && before->ss_sp == signal_stacks.ours) {
    const int activity = before->ss_flags & SS_ONSTACK;
    *before = signal_stacks.programs;
    if ((before->ss_flags & SS_DISABLE) == 0) before->ss_flags |= activity;
  }
  if (result == 0 && stack) replace_small_stack();
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  return result;
}

}  // namespace headroom::probe
