// A tool for OMPT, the interface of OpenMP 5 that LLVM's and Intel's runtimes offer. GCC ships no header for
// it; the numbers and signatures are the standard's.

#include <cstdlib>
#include <utility>

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/process.hpp"
#include "jobs/probe/runtimes.hpp"
#include "jobs/probe/teams.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

union ToolData {
  std::uint64_t value;
  const Instance* instance;
};

using Callback = void (*)();
using LookUp = Callback (*)(const char*);

struct Tool {
  int (*initialise)(LookUp, int, ToolData*);
  void (*finalise)(ToolData*);
  ToolData data;
};

enum Event {
  parallel_begin = 3,
  parallel_end = 4,
  task_schedule = 6,
  implicit_task = 7,
  sync_region_wait = 16
};
constexpr int scope_begin = 1;
constexpr int initial_task_flag = 1;
constexpr int league_flag = 0x40000000;
constexpr int taskwait_kind = 5;
constexpr int taskgroup_kind = 6;
constexpr int reduction_kind = 7;
/// In the data of a task that is suspended in a wait; else 0.
constexpr std::uint64_t waiting_mark = 1;

constinit thread_local Instance led_instance;
constinit thread_local std::uint64_t forked_body = 0;
constinit thread_local unsigned open_regions = 0;
constinit thread_local bool is_runtimes_worker = false;

bool is_outermost(int flags) {
  return open_regions == 0 && !is_runtimes_worker && !is_forking_through_gomp && (flags & league_flag) == 0;
}

void on_parallel_begin(ToolData* /*task*/, const void* /*frame*/, ToolData* region, unsigned /*threads*/,
                       int flags, const void* return_address) {
  region->instance = nullptr;
  const std::uint64_t body = std::exchange(forked_body, 0);
  if (is_outermost(flags) && (body != 0 || return_address)) {
    led_instance = begin_region(body != 0 ? body : reinterpret_cast<std::uint64_t>(return_address) - 1);
    region->instance = &led_instance;
  } else if (open_regions > 0 || is_runtimes_worker) {
    ++membership.nested_regions;
  }
  ++open_regions;
}

void on_parallel_end(ToolData* /*region*/, ToolData* /*task*/, int flags, const void* /*return_address*/) {
  if (open_regions == 0) return;  // the process was forked inside the region
  --open_regions;
  if (is_outermost(flags)) {
    end_region();
  } else if (open_regions > 0 || is_runtimes_worker) {
    --membership.nested_regions;
  }
}

void on_implicit_task(int endpoint, ToolData* region, ToolData* task, unsigned team_size, unsigned number,
                      int flags) {
  if (endpoint != scope_begin || (flags & initial_task_flag) != 0) return;
  task->value = 0;
  if (number != 0) is_runtimes_worker = true;
  if (region && region->instance) {
    join_team(*region->instance, Runtime::ompt, number, team_size);
  } else if (number != 0) {
    leave_team();
  }
}

// A worker hears of the end of a region's last barrier, which has no region, only when it is next needed.
void on_wait(int kind, int endpoint, ToolData* region, ToolData* task, const void* return_address) {
  if (!is_in_team(Runtime::ompt) || !task || kind == reduction_kind) return;
  const bool is_for_tasks = kind == taskwait_kind || kind == taskgroup_kind;
  if (endpoint == scope_begin) {
    if (is_for_tasks && !is_task_wait_timed()) return;
    task->value = waiting_mark;
    is_for_tasks ? set_working(false) : enter_barrier();
  } else if (region && task->value == waiting_mark) {
    task->value = 0;
    is_for_tasks ? set_working(true) : leave_barrier(reinterpret_cast<std::uint64_t>(return_address));
  }
}

void on_task_switch(ToolData* /*prior*/, int /*status*/, ToolData* next) {
  if (next && is_in_team(Runtime::ompt)) set_working(next->value != waiting_mark);
}

int initialise_tool(LookUp look_up, int /*device*/, ToolData* /*data*/) {
  const auto set = reinterpret_cast<int (*)(int, Callback)>(look_up("ompt_set_callback"));
  if (!set) return 0;
  set(parallel_begin, reinterpret_cast<Callback>(on_parallel_begin));
  set(parallel_end, reinterpret_cast<Callback>(on_parallel_end));
  set(implicit_task, reinterpret_cast<Callback>(on_implicit_task));
  set(sync_region_wait, reinterpret_cast<Callback>(on_wait));
  set(task_schedule, reinterpret_cast<Callback>(on_task_switch));
  return 1;
}

}  // namespace

/// Returns the runtime's __kmpc_fork_call.
extern "C" [[gnu::used]] void* headroom_note_fork(std::uint64_t body) {
  constexpr std::size_t fork_call = entry("__kmpc_fork_call");
  forked_body = body;
  return (*runtime_of(body, fork_call).entries)[fork_call];
}

// OMPT names a region by the return address of its fork, which after a tail call lies in another function,
// and may be that of several regions. So this wrapper notes the body, its third argument. It is in assembly
// because any number of further arguments, all integers, must stay where they are.
asm(R"(
  .pushsection .text
  .globl __kmpc_fork_call
  .type __kmpc_fork_call, %function
  .p2align 4
__kmpc_fork_call:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  endbr64
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov %rdx, %rdi
  call headroom_note_fork
  mov %rax, %r11
  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
)"
#else
    R"(
  hint 34
  stp x29, x30, [sp, -80]!
  .cfi_adjust_cfa_offset 80
  .cfi_offset x30, -72
  stp x0, x1, [sp, 16]
  stp x2, x3, [sp, 32]
  stp x4, x5, [sp, 48]
  stp x6, x7, [sp, 64]
  mov x0, x2
  bl headroom_note_fork
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x2, x3, [sp, 32]
  ldp x4, x5, [sp, 48]
  ldp x6, x7, [sp, 64]
  ldp x29, x30, [sp], 80
  .cfi_adjust_cfa_offset -80
  .cfi_restore x30
  br x16
)"
#endif
    R"(
  .cfi_endproc
  .size __kmpc_fork_call, . - __kmpc_fork_call
  .popsection
)");

/// A runtime takes one tool, and the user's comes first. With ThreadSanitizer, that is Archer.
HEADROOM_EXPORT void* ompt_start_tool(unsigned version, const char* runtime) {
  static constinit Tool tool{initialise_tool, [](ToolData*) {}, {}};
  start_process();
  const auto next = reinterpret_cast<void* (*)(unsigned, const char*)>(::dlsym(RTLD_NEXT, "ompt_start_tool"));
  const bool has_sanitizer = ::dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr;
  ::dlerror();
  if (void* users_tool = next ? next(version, runtime) : nullptr) return users_tool;
  const char* named_tools = std::getenv("OMP_TOOL_LIBRARIES");
  return control && !has_sanitizer && !(named_tools && *named_tools) ? &tool : nullptr;
}

}  // namespace headroom::probe
