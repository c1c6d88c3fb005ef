// Wrappers of the functions through which GCC's code uses libgomp, which has no interface for tools.

#include <utility>

#include "jobs/probe/calls.hpp"
#include "jobs/probe/interpose.hpp"
#include "jobs/probe/runtimes.hpp"
#include "jobs/probe/scratch.hpp"
#include "jobs/probe/teams.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

/// All arguments are integers or pointers, so one signature with the most of them passes on any.
using Word = std::uintptr_t;
using Body = void (*)(void*);

Word call_entry(const Entries& entries, std::size_t index, auto... arguments) {
  return entries[index] ? reinterpret_cast<Word (*)(decltype(arguments)...)>(entries[index])(arguments...)
                        : 0;
}

unsigned ask(const Entries& entries, std::size_t index) {
  return static_cast<unsigned>(call_entry(entries, index));
}

/// Of the leader, which alone needs it.
constinit thread_local std::uint64_t forked_ns = 0;

/// An equal copy that is written only if it changed.
Fork* lasting(Fork& fork) {
  if (!fork.leader) return &fork;
  auto& forks = scratch_of(*fork.leader).forks;
  Fork& kept = forks[fork.region / 16 % forks.size()];
  if (kept != fork) kept = fork;
  return &kept;
}

void run_body(void* argument) {
  const Fork& fork = *static_cast<const Fork*>(argument);
  const RuntimeScope outer = std::exchange(team_runtime, fork.runtime);
  join_team({fork.region, forked_ns, fork.leader}, Runtime::gomp,
            ask(*fork.runtime.entries, entry("omp_get_thread_num")),
            ask(*fork.runtime.entries, entry("omp_get_num_threads")));
  fork.body(fork.data);
  if (is_in_team(Runtime::gomp)) set_working(false);
  team_runtime = outer;
}

Word fork_team(std::size_t index, Body body, void* data, auto... rest) {
  const auto region = reinterpret_cast<std::uint64_t>(body);
  const RuntimeScope runtime = runtime_of(region, index);
  const Entries& entries = *runtime.entries;
  if (!entries[index]) return body(data), 0;
  if (membership.is_working || ask(entries, entry("omp_get_level")) > 0) {
    ++membership.nested_regions;
    const Word result = call_entry(entries, index, body, data, rest...);
    --membership.nested_regions;
    return result;
  }
  const Word reductions = index == entry("GOMP_parallel_reductions") ? *static_cast<Word*>(data) : 0;
  const Instance instance = begin_region(region);
  forked_ns = instance.begin_ns;
  Fork fork{reductions, body, data, runtime, instance.region, instance.leader};
  is_forking_through_gomp = true;
  const Word result = call_entry(entries, index, &run_body, lasting(fork), rest...);
  is_forking_through_gomp = false;
  end_region();
  return result;
}

Word wait_for_team(std::size_t index, std::uint64_t return_address) {
  const Entries& entries = *runtime_of(return_address, index).entries;
  if (!is_in_team(Runtime::gomp) || !membership.is_working) return call_entry(entries, index);
  enter_barrier();
  const Word result = call_entry(entries, index);
  leave_barrier(return_address);
  return result;
}

void wait_for_tasks(std::size_t index, std::uint64_t return_address) {
  const Entries& entries = *runtime_of(return_address, index).entries;
  const bool is_timed = is_in_team(Runtime::gomp) && membership.is_working && is_task_wait_timed();
  if (is_timed) set_working(false);
  call_entry(entries, index);
  if (is_timed) set_working(true);
}

// A thread that runs a task while it waits is working. The runtime copies and changes a task's data, so each
// body gets a wrapper of its own instead, which knows it by its slot.
constinit std::array<std::atomic<Body>, 512> task_bodies{};

[[gnu::noinline]] void run_task(std::size_t slot, void* data) {
  const Body body = task_bodies[slot].load(std::memory_order_relaxed);
  if (!is_in_team(Runtime::gomp) || membership.is_working) return body(data);
  set_working(true);
  body(data);
  if (is_in_team(Runtime::gomp)) set_working(false);
}

template <std::size_t Slot>
void run_task_in(void* data) {
  run_task(Slot, data);
}

Body timed_task(Body body) {
  static constexpr auto wrappers = []<std::size_t... Slot>(std::index_sequence<Slot...>) {
    return std::array<Body, sizeof...(Slot)>{&run_task_in<Slot>...};
  }(std::make_index_sequence<task_bodies.size()>());
  if (!is_in_team(Runtime::gomp)) return body;
  for (std::size_t step = 0; step < task_bodies.size(); ++step) {
    const std::size_t slot = (reinterpret_cast<Word>(body) / 16 + step) % task_bodies.size();
    Body known = task_bodies[slot].load(std::memory_order_relaxed);
    if (known == body ||
        (!known && (task_bodies[slot].compare_exchange_strong(known, body) || known == body)))
      return wrappers[slot];
  }
  ++control->lost_sums;
  return body;
}

void create_lock(std::size_t index, void* lock, std::uint64_t return_address) {
  call_entry(*runtime_of(return_address, index).entries, index, lock);
  note_call(watched("omp_init_lock"), return_address, 0);
}

}  // namespace

#define HEADROOM_WRAP_FORK(name)                                                                     \
  HEADROOM_EXPORT Word name(Body body, void* data, Word a, Word b, Word c, Word d, Word e, Word f) { \
    return fork_team(entry(#name), body, data, a, b, c, d, e, f);                                    \
  }
HEADROOM_WRAP_FORK(GOMP_parallel)
HEADROOM_WRAP_FORK(GOMP_parallel_reductions)
HEADROOM_WRAP_FORK(GOMP_parallel_sections)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_static)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_dynamic)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_guided)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_runtime)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_nonmonotonic_dynamic)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_nonmonotonic_guided)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_nonmonotonic_runtime)
HEADROOM_WRAP_FORK(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

#define HEADROOM_WRAP_BARRIER(name) \
  HEADROOM_EXPORT Word name() { return wait_for_team(entry(#name), HEADROOM_RETURN_ADDRESS); }
HEADROOM_WRAP_BARRIER(GOMP_barrier)
HEADROOM_WRAP_BARRIER(GOMP_barrier_cancel)
HEADROOM_WRAP_BARRIER(GOMP_loop_end)
HEADROOM_WRAP_BARRIER(GOMP_loop_end_cancel)
HEADROOM_WRAP_BARRIER(GOMP_sections_end)
HEADROOM_WRAP_BARRIER(GOMP_sections_end_cancel)

#define HEADROOM_WRAP_TASK(name)                                                                       \
  HEADROOM_EXPORT void name(Body body, Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, \
                            Word i, Word j) {                                                          \
    call_entry(*runtime_of(reinterpret_cast<Word>(body), entry(#name)).entries, entry(#name),          \
               timed_task(body), a, b, c, d, e, f, g, h, i, j);                                        \
  }
HEADROOM_WRAP_TASK(GOMP_task)
HEADROOM_WRAP_TASK(GOMP_taskloop)
HEADROOM_WRAP_TASK(GOMP_taskloop_ull)

HEADROOM_EXPORT void GOMP_taskwait() { wait_for_tasks(entry("GOMP_taskwait"), HEADROOM_RETURN_ADDRESS); }
HEADROOM_EXPORT void GOMP_taskgroup_end() {
  wait_for_tasks(entry("GOMP_taskgroup_end"), HEADROOM_RETURN_ADDRESS);
}
HEADROOM_EXPORT void omp_init_lock(void* lock) {
  create_lock(entry("omp_init_lock"), lock, HEADROOM_RETURN_ADDRESS);
}
HEADROOM_EXPORT void omp_init_lock_(void* lock) {
  create_lock(entry("omp_init_lock_"), lock, HEADROOM_RETURN_ADDRESS);
}

}  // namespace headroom::probe
