#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <type_traits>

// For the signal handler. Sanitizers and other preloaded libraries replace libc's functions with ones that
// are not safe there, and some of libc's own are points at which a thread can be cancelled.

namespace headroom::probe {

/// A failure is the negated error number; errno stays as it is.
template <class... Arguments>
long system_call(long number, Arguments... arguments) {
  [[maybe_unused]] const auto word_of = []<class Argument>(Argument argument) {
    if constexpr (std::is_pointer_v<Argument> || std::is_null_pointer_v<Argument>) {
      return reinterpret_cast<long>(argument);
    } else {
      return static_cast<long>(argument);
    }
  };
  const std::array<long, 6> words{word_of(arguments)...};
  const auto [first, second, third, fourth, fifth, sixth] = words;
#if defined(__x86_64__)
  register long r10 asm("r10") = fourth, r8 asm("r8") = fifth, r9 asm("r9") = sixth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
#else
  register long x8 asm("x8") = number, x0 asm("x0") = first, x1 asm("x1") = second, x2 asm("x2") = third,
                   x3 asm("x3") = fourth, x4 asm("x4") = fifth, x5 asm("x5") = sixth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
#endif
}

inline std::uint64_t kernel_clock_ns(clockid_t clock) {
  timespec time{};
  system_call(SYS_clock_gettime, clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

}  // namespace headroom::probe
