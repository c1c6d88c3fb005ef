// Wrappers of the functions through which GCC's code uses libgomp, which has no interface for tools.
// They cover every function that forks a team or waits for another thread. The others at most wait while a
// thread sets up a loop. GOMP_teams_reg runs its teams one after another on the calling thread.

#include <utility>

#include "jobs/probe/calls.hpp"
#include "jobs/probe/interpose.hpp"
#include "jobs/probe/runtimes.hpp"
#include "jobs/probe/teams.hpp"
#include "jobs/probe/thread.hpp"
#include "jobs/probe/waits.hpp"

namespace headroom::probe {
namespace {

using Body = void (*)(void*);

unsigned ask(const Entries& entries, std::size_t index, auto... arguments) {
  return static_cast<unsigned>(call_entry(entries, index, arguments...));
}

const Entries& entries_of(std::uint64_t address, std::size_t index) {
  return *runtime_of(address, index).entries;
}

Word call_waiting_entry(const Entries& entries, std::size_t index, auto... arguments) {
  team_wait.begin(entries[index]);
  const Word result = call_entry(entries, index, arguments...);
  team_wait.end(entries[index]);
  return result;
}

/// By region. They seldom change, so a team finds them in its own caches, and not in the leader's. They serve
/// one open region at a time; any other keeps its Fork on the stack.
constinit std::array<Fork, 128> lasting_forks;
struct alignas(64) OwnLine {
  std::atomic<bool> is_taken = false;
};
constinit OwnLine lasting_forks_lock;
/// The calls of GOMP_parallel_start and its like that the thread has yet to end, inside its innermost other
/// fork.
constinit thread_local unsigned unended_forks = 0;

Fork* lasting(const Fork& fork) {
  Fork& kept = lasting_forks[fork.instance.region / 16 % lasting_forks.size()];
  if (kept != fork) kept = fork;
  return &kept;
}

void join(const Fork& fork) {
  is_forking_through_gomp = false;
  join_team(fork.instance, Runtime::gomp, ask(*fork.runtime.entries, entry("omp_get_thread_num")),
            ask(*fork.runtime.entries, entry("omp_get_num_threads")));
}

/// After the body, the leader waits until the fork returns, and any other thread until its next body.
void run_body(void* argument) {
  team_wait.end(nullptr);
  const Fork& fork = *static_cast<const Fork*>(argument);
  const RuntimeScope outer = std::exchange(team_runtime, fork.runtime);
  join(fork);
  reinterpret_cast<Body>(fork.instance.region)(fork.data);  // NOLINT(performance-no-int-to-ptr): it was one
  if (is_in_team(Runtime::gomp)) turn_to(Doing::barrier_wait);
  team_runtime = outer;
  if (membership.team_size != 1) team_wait.begin(nullptr);
}

Word fork_team(std::size_t index, Body body, void* data, auto... rest) {
  const auto region = reinterpret_cast<std::uint64_t>(body);
  const RuntimeScope runtime = runtime_of(region, index);
  const Entries& entries = *runtime.entries;
  if (!entries[index]) return body(data), 0;
  const Word reductions = index == entry("GOMP_parallel_reductions") ? *static_cast<Word*>(data) : 0;
  Fork fork{reductions, data, runtime, begin_region(region)};
  const unsigned outer_unended = std::exchange(unended_forks, 0);
  is_forking_through_gomp = true;
  const bool has_taken_them =
      membership.depth == 0 && !lasting_forks_lock.is_taken.exchange(true, std::memory_order_acquire);
  const Word result = call_entry(entries, index, &run_body, has_taken_them ? lasting(fork) : &fork, rest...);
  team_wait.end(entries[index]);
  if (has_taken_them) lasting_forks_lock.is_taken.store(false, std::memory_order_release);
  unended_forks = outer_unended;
  end_region();
  return result;
}

/// As compiled by GCC before 4.9: the leader calls the body itself, and then GOMP_parallel_end.
void start_team(std::size_t index, Body body, void* data, auto... rest) {
  const auto region = reinterpret_cast<std::uint64_t>(body);
  const RuntimeScope runtime = runtime_of(region, index);
  ++unended_forks;
  // At the greatest depth, or without a channel, several open regions would share one Fork.
  if (membership.depth >= deepest_membership || !this_thread.channel) {
    ++membership.plain_regions;
    call_entry(*runtime.entries, index, body, data, rest...);
    return;
  }
  Fork& fork = open_forks[membership.depth] = {0, data, runtime, begin_region(region)};
  is_forking_through_gomp = true;
  call_entry(*runtime.entries, index, &run_body, &fork, rest...);
  join(fork);
}

void end_team(std::uint64_t return_address) {
  constexpr std::size_t index = entry("GOMP_parallel_end");
  // A runtime may end its other forks by this function too.
  const bool is_ours = unended_forks > 0;
  if (is_ours && is_in_team(Runtime::gomp)) turn_to(Doing::barrier_wait);
  call_waiting_entry(entries_of(return_address, index), index);
  if (!is_ours) return;
  --unended_forks;
  end_region();
}

Word wait_for_team(std::size_t index, std::uint64_t return_address, auto... arguments) {
  const Entries& entries = entries_of(return_address, index);
  if (!works_in_team(Runtime::gomp)) return call_entry(entries, index, arguments...);
  enter_barrier();
  const Word result = call_waiting_entry(entries, index, arguments...);
  // The first thread to come is let through, runs the single construct and meets the others at its end.
  if (index == entry("GOMP_single_copy_start") && result == 0) {
    turn_to(Doing::work);
    membership.single_address = return_address;
  } else {
    leave_barrier(index == entry("GOMP_single_copy_end") ? membership.single_address : return_address);
  }
  return result;
}

void wait_for_tasks(const Entries& entries, std::size_t index, bool may_wait, auto... arguments) {
  const bool is_timed = may_wait && works_in_team(Runtime::gomp);
  if (is_timed) turn_to(Doing::task_wait);
  if (is_timed && !hurries()) team_wait.begin(entries[index]);
  call_entry(entries, index, arguments...);
  if (is_timed) team_wait.end(entries[index]);
  if (is_timed && is_in_team(Runtime::gomp)) turn_to(Doing::work);
}

/// In a team that OMPT reports, it also reports this wait.
bool times_lock_waits() { return membership.phases && membership.runtime == Runtime::gomp; }

Word wait_for_turn(std::size_t index, std::uint64_t return_address, auto... arguments) {
  const Entries& entries = entries_of(return_address, index);
  if (!times_lock_waits()) return call_entry(entries, index, arguments...);
  begin_lock_wait();
  const Word result =
      hurries() ? call_entry(entries, index, arguments...) : call_waiting_entry(entries, index, arguments...);
  end_lock_wait();
  return result;
}

/// Taking a free lock is no wait, and must stay cheap.
void set_lock(std::size_t index, std::size_t test_index, void* lock, std::uint64_t return_address) {
  if (!times_lock_waits() || ask(entries_of(return_address, test_index), test_index, lock) == 0)
    wait_for_turn(index, return_address, lock);
}

// A thread that runs a task while it waits is working. The runtime copies and changes a task's data, so each
// body gets a wrapper of its own instead, which knows it by its slot.
constinit std::array<std::atomic<Body>, 512> task_bodies{};

[[gnu::noinline]] void run_task(std::size_t slot, void* data) {
  const Body body = task_bodies[slot].load(std::memory_order_relaxed);
  const Doing before = membership.doing;
  if (!is_in_team(Runtime::gomp) || before == Doing::work) return body(data);
  const WaitPlace place = team_wait.place;
  const bool was_waiting = team_wait.end(nullptr);
  turn_to(Doing::work);
  body(data);
  if (was_waiting) team_wait.resume(place);
  if (is_in_team(Runtime::gomp)) turn_to(before);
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

/// Creating a task waits for those that it depends on, if it is not deferred, and the runtime may decide so.
/// One that is detached then also waits for its event. A taskloop waits for its tasks unless it has no group.
bool may_wait_in_creation(std::size_t index, Word fifth, Word sixth) {
  constexpr Word has_dependences = 1 << 3;
  constexpr Word has_no_group = 1 << 11;
  constexpr Word is_detached = 1 << 13;
  return index == entry("GOMP_task") ? (sixth & (has_dependences | is_detached)) != 0
                                     : (fifth & has_no_group) == 0;
}

void create_lock(std::size_t index, void* lock, std::uint64_t return_address) {
  call_entry(entries_of(return_address, index), index, lock);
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

#define HEADROOM_WRAP_START(name)                                                            \
  HEADROOM_EXPORT void name(Body body, void* data, Word a, Word b, Word c, Word d, Word e) { \
    start_team(entry(#name), body, data, a, b, c, d, e);                                     \
  }
HEADROOM_WRAP_START(GOMP_parallel_start)
HEADROOM_WRAP_START(GOMP_parallel_sections_start)
HEADROOM_WRAP_START(GOMP_parallel_loop_static_start)
HEADROOM_WRAP_START(GOMP_parallel_loop_dynamic_start)
HEADROOM_WRAP_START(GOMP_parallel_loop_guided_start)
HEADROOM_WRAP_START(GOMP_parallel_loop_runtime_start)
HEADROOM_EXPORT void GOMP_parallel_end() { end_team(HEADROOM_RETURN_ADDRESS); }

#define HEADROOM_WRAP_BARRIER(name) \
  HEADROOM_EXPORT Word name(Word a) { return wait_for_team(entry(#name), HEADROOM_RETURN_ADDRESS, a); }
HEADROOM_WRAP_BARRIER(GOMP_barrier)
HEADROOM_WRAP_BARRIER(GOMP_barrier_cancel)
HEADROOM_WRAP_BARRIER(GOMP_loop_end)
HEADROOM_WRAP_BARRIER(GOMP_loop_end_cancel)
HEADROOM_WRAP_BARRIER(GOMP_sections_end)
HEADROOM_WRAP_BARRIER(GOMP_sections_end_cancel)
HEADROOM_WRAP_BARRIER(GOMP_single_copy_start)
HEADROOM_WRAP_BARRIER(GOMP_single_copy_end)

/// Waits for the construct's tasks, and then for the team unless the construct was cancelled.
HEADROOM_EXPORT void GOMP_workshare_task_reduction_unregister(bool is_cancelled) {
  constexpr std::size_t index = entry("GOMP_workshare_task_reduction_unregister");
  if (is_cancelled) return wait_for_tasks(entries_of(HEADROOM_RETURN_ADDRESS, index), index, true, Word{1});
  wait_for_team(index, HEADROOM_RETURN_ADDRESS, Word{0});
}

#define HEADROOM_WRAP_TASK(name)                                                                          \
  HEADROOM_EXPORT void name(Body body, Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h,    \
                            Word i, Word j) {                                                             \
    wait_for_tasks(entries_of(reinterpret_cast<Word>(body), entry(#name)), entry(#name),                  \
                   may_wait_in_creation(entry(#name), e, f), timed_task(body), a, b, c, d, e, f, g, h, i, \
                   j);                                                                                    \
  }
HEADROOM_WRAP_TASK(GOMP_task)
HEADROOM_WRAP_TASK(GOMP_taskloop)
HEADROOM_WRAP_TASK(GOMP_taskloop_ull)

#define HEADROOM_WRAP_TASK_WAIT(name)                                                         \
  HEADROOM_EXPORT void name(Word a) {                                                         \
    wait_for_tasks(entries_of(HEADROOM_RETURN_ADDRESS, entry(#name)), entry(#name), true, a); \
  }
HEADROOM_WRAP_TASK_WAIT(GOMP_taskwait)
HEADROOM_WRAP_TASK_WAIT(GOMP_taskwait_depend)
HEADROOM_WRAP_TASK_WAIT(GOMP_taskgroup_end)

/// Without a device, a target region is a task on the host. With one, its body's address names its code
/// there.
HEADROOM_EXPORT void GOMP_target_ext(Word device, Body body, Word a, Word b, Word c, Word d, Word e,
                                     Word dependences, Word f) {
  constexpr std::size_t index = entry("GOMP_target_ext");
  const Entries& entries = entries_of(reinterpret_cast<Word>(body), index);
  const bool is_task = is_in_team(Runtime::gomp) && ask(entries, entry("omp_get_num_devices")) == 0;
  wait_for_tasks(entries, index, is_task && dependences != 0, device, is_task ? timed_task(body) : body, a, b,
                 c, d, e, dependences, f);
}

#define HEADROOM_WRAP_TRANSFER(name)                                                                        \
  HEADROOM_EXPORT void name(Word a, Word b, Word c, Word d, Word e, Word f, Word dependences) {             \
    wait_for_tasks(entries_of(HEADROOM_RETURN_ADDRESS, entry(#name)), entry(#name), dependences != 0, a, b, \
                   c, d, e, f, dependences);                                                                \
  }
HEADROOM_WRAP_TRANSFER(GOMP_target_update_ext)
HEADROOM_WRAP_TRANSFER(GOMP_target_enter_exit_data)

// An ordered loop's next chunk waits for its turn if the last one had no ordered block.
#define HEADROOM_WRAP_TURN(name)                                       \
  HEADROOM_EXPORT Word name(Word a, Word b) {                          \
    return wait_for_turn(entry(#name), HEADROOM_RETURN_ADDRESS, a, b); \
  }
HEADROOM_WRAP_TURN(GOMP_critical_start)
HEADROOM_WRAP_TURN(GOMP_critical_name_start)
HEADROOM_WRAP_TURN(GOMP_atomic_start)
HEADROOM_WRAP_TURN(GOMP_ordered_start)
HEADROOM_WRAP_TURN(GOMP_loop_ordered_static_next)
HEADROOM_WRAP_TURN(GOMP_loop_ordered_dynamic_next)
HEADROOM_WRAP_TURN(GOMP_loop_ordered_guided_next)
HEADROOM_WRAP_TURN(GOMP_loop_ordered_runtime_next)
HEADROOM_WRAP_TURN(GOMP_loop_ull_ordered_static_next)
HEADROOM_WRAP_TURN(GOMP_loop_ull_ordered_dynamic_next)
HEADROOM_WRAP_TURN(GOMP_loop_ull_ordered_guided_next)
HEADROOM_WRAP_TURN(GOMP_loop_ull_ordered_runtime_next)

// These take a number for each loop of the nest, and Fortran's arrays have at most 15 dimensions.
#define HEADROOM_WRAP_DOACROSS(name)                                                                        \
  HEADROOM_EXPORT void name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, \
                            Word k, Word l, Word m, Word n, Word o, Word p) {                               \
    wait_for_turn(entry(#name), HEADROOM_RETURN_ADDRESS, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);   \
  }
HEADROOM_WRAP_DOACROSS(GOMP_doacross_wait)
HEADROOM_WRAP_DOACROSS(GOMP_doacross_ull_wait)

#define HEADROOM_WRAP_LOCK(name, test)                                   \
  HEADROOM_EXPORT void name(void* lock) {                                \
    set_lock(entry(#name), entry(#test), lock, HEADROOM_RETURN_ADDRESS); \
  }
HEADROOM_WRAP_LOCK(omp_set_lock, omp_test_lock)
HEADROOM_WRAP_LOCK(omp_set_lock_, omp_test_lock_)
HEADROOM_WRAP_LOCK(omp_set_nest_lock, omp_test_nest_lock)
HEADROOM_WRAP_LOCK(omp_set_nest_lock_, omp_test_nest_lock_)

HEADROOM_EXPORT void omp_init_lock(void* lock) {
  create_lock(entry("omp_init_lock"), lock, HEADROOM_RETURN_ADDRESS);
}
HEADROOM_EXPORT void omp_init_lock_(void* lock) {
  create_lock(entry("omp_init_lock_"), lock, HEADROOM_RETURN_ADDRESS);
}

}  // namespace headroom::probe
