#pragma once

#include <ucontext.h>

#include <algorithm>
#include <csignal>

#include "io/unwind/frame.hpp"
#include "jobs/probe/process_memory.hpp"
#include "jobs/probe/thread.hpp"

// What a signal's context tells about the code that it interrupted.

namespace headroom::probe {

#if defined(__x86_64__)

inline Registers registers_of(const ucontext_t& context) {
  constexpr std::array order{REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
                             REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  Registers registers{};
  for (std::size_t index = 0; index < order.size(); ++index)
    registers[index] = static_cast<std::uint64_t>(context.uc_mcontext.gregs[order[index]]);
  return registers;
}

/// Just after one, or at one that is to be restarted. The instruction leaves the address of its end in rcx.
inline bool is_at_system_call(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  return registers[REG_RCX] == registers[REG_RIP] || registers[REG_RCX] == registers[REG_RIP] + 2;
}

/// The number of the call is gone, so this goes by its arguments.
inline bool has_set_signal_mask(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  return is_at_system_call(context) && registers[REG_RAX] == 0 &&
         registers[REG_R10] == sizeof(std::uint64_t) &&
         (registers[REG_RDI] == SIG_UNBLOCK || registers[REG_RDI] == SIG_SETMASK);
}

#else

inline Registers registers_of(const ucontext_t& context) {
  Registers registers{};
  std::ranges::copy(context.uc_mcontext.regs, registers.begin());
  registers[stack_register] = context.uc_mcontext.sp;
  registers[pc_register] = context.uc_mcontext.pc;
  return registers;
}

/// Just after one, or at one that is to be restarted.
inline bool is_at_system_call(const ucontext_t& context) {
  constexpr std::uint32_t svc = 0xd4000001;
  ProcessMemory code;
  code.open(this_thread.tid);
  return unwind::read_at<std::uint32_t>(code, context.uc_mcontext.pc - sizeof svc) == svc ||
         unwind::read_at<std::uint32_t>(code, context.uc_mcontext.pc) == svc;
}

inline bool has_set_signal_mask(const ucontext_t& context) {
  return context.uc_mcontext.regs[8] == SYS_rt_sigprocmask && is_at_system_call(context);
}

#endif

}  // namespace headroom::probe
