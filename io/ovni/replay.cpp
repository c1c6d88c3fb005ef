#include "io/ovni/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <queue>
#include <span>
#include <vector>

#include "io/ovni/trace_plan.hpp"

namespace headroom::ovni {

/// The state of a loom's threads and CPUs at one time. Whatever changes in a row becomes a record. Only the
/// selected channels are kept at all.
class LoomRows {
 public:
  /// Threads are numbered from 0 in the order of the loom's streams.
  using ThreadNumber = std::size_t;

  /// Writes to the traces of `plans`: one of CPUs, one of threads, or both.
  LoomRows(const Folder& folder, std::size_t loom, std::span<const TracePlan> plans);

  void advance_to(std::int64_t clock) { time_ = clock - place_.clock_at_start; }

  bool keeps(EventType type) const { return slot_of_type_[type] != no_slot; }
  void set(ThreadNumber thread, EventType type, std::int64_t value) {
    if (keeps(type)) set_slot(threads_[thread], slot_of_type_[type], value);
  }
  void push(ThreadNumber thread, EventType type, std::int64_t value);
  /// Returns false unless `value` was on top. If it is further down, those above it go too.
  bool pop(ThreadNumber thread, EventType type, std::int64_t value);

  ThreadState state(ThreadNumber thread) const { return threads_[thread].state; }
  bool has_cpu(ThreadNumber thread) const { return threads_[thread].cpu != no_cpu; }
  /// A thread that becomes dead or unknown leaves its CPU.
  void change_state(ThreadNumber thread, ThreadState state);
  /// Index -1 is the virtual CPU. Returns false, and does nothing, if the loom has no such CPU.
  bool move(ThreadNumber thread, std::int32_t cpu_index);

 private:
  static constexpr std::uint16_t no_slot = UINT16_MAX;
  static constexpr std::size_t no_cpu = SIZE_MAX;

  struct Slot {
    EventType type;
    Shown shown = Shown::always;
    bool is_on_cpus = false;
    bool is_on_threads = false;
  };
  struct Row {
    TraceRecords* records = nullptr;  ///< null if no trace has such rows
    ObjectIndex index = 0;
    std::vector<std::int64_t> values;  ///< by slot: the last that was written
  };
  struct Thread {
    ThreadState state = ThreadState::unknown;
    std::size_t cpu = no_cpu;
    std::vector<std::int64_t> values;  ///< by slot
    std::vector<std::vector<std::int64_t>> stacks;
    Row row;
  };
  struct Cpu {
    std::vector<const Thread*> running;
    Row row;
  };

  void add_thread(const Process& process, const Stream& stream, TraceRecords* records);
  void set_slot(Thread& thread, std::size_t slot, std::int64_t value);
  void update(Thread& thread, ThreadState state, std::size_t cpu);
  void show_cpu(Cpu& cpu);
  void show_thread(Thread& thread);
  std::int64_t value_without_thread(EventType type, std::size_t running) const;
  void write(Row& row, std::size_t slot, std::int64_t value);

  const LoomPlace& place_;
  bool flags_several_threads_;
  std::array<std::uint16_t, type::limit> slot_of_type_;
  std::vector<Slot> slots_;
  std::vector<Thread> threads_;
  std::vector<Cpu> cpus_;
  TraceTime time_ = 0;
};

namespace {

bool is_shown_in(Shown shown, ThreadState state) {
  const bool is_changing = state == ThreadState::cooling || state == ThreadState::warming;
  return shown == Shown::always || state == ThreadState::running ||
         (shown == Shown::while_active && is_changing);
}

bool is_idle_type(EventType type) { return type == type::nosv_idle || type == type::nanos6_idle; }

/// One run of a task on a thread. A parallel task has several.
struct TaskBody {
  std::uint32_t task = 0;
  std::uint32_t number = 0;
  std::int64_t type_value = 0;
  bool is_running = true;
};

struct PlayedThread {
  LoomRows::ThreadNumber number;
  const Process& process;
  const Stream& stream;
  const ProcessSurvey& survey;
  bool is_unfinished;
  SortedEvents events;
  std::array<std::vector<TaskBody>, task_runtimes.size()> bodies;  ///< the innermost last
};

bool may_follow(ThreadState from, ThreadState to) {
  using enum ThreadState;
  if (to == running) return from == paused || from == warming;
  if (to == warming) return from == paused;
  return from == running || (from == cooling && to != cooling);
}

class LoomReplay {
 public:
  LoomReplay(const Folder& folder, std::size_t loom, const Rules& rules, const LoomSurvey& survey,
             LoomRows& rows)
      : rules_(rules), rows_(rows), pausing_leaves_body_(folder.release == before_first_release) {
    constexpr std::size_t all_buffers_bytes = 4 << 20;
    std::size_t streams = 0;
    for (const ProcessSurvey& process : survey) streams += process.streams.size();
    const auto buffer_bytes = std::clamp<std::size_t>(all_buffers_bytes / streams, 16 << 10, 256 << 10);
    for (std::size_t index = 0; const Process& process : folder.looms[loom].processes)
      add_threads(process, survey[index++], buffer_bytes);
  }

  /// Each turn goes to the stream with the earliest event, and lasts until another is due.
  Diagnostics play() && {
    using Turn = std::pair<std::int64_t, std::size_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (const PlayedThread& thread : threads_) {
      if (thread.events.front()) turns.emplace(thread.events.front().clock(), thread.number);
    }
    while (!turns.empty()) {
      PlayedThread& thread = threads_[turns.top().second];
      turns.pop();
      play_until(thread, turns.empty() ? INT64_MAX : turns.top().first);
      if (const Event next = thread.events.front()) {
        turns.emplace(next.clock(), thread.number);
      } else if (thread.is_unfinished && rows_.has_cpu(thread.number)) {
        rows_.change_state(thread.number, ThreadState::unknown);
      }
    }
    Diagnostics diagnostics;
    if (misfits_ > 0) diagnostics.add(Severity::warning, "inconsistent_events", first_misfit_, misfits_);
    return diagnostics;
  }

 private:
  void add_threads(const Process& process, const ProcessSurvey& survey, std::size_t buffer_bytes) {
    for (std::size_t index = 0; const Stream& stream : process.streams) {
      const StreamSurvey& surveyed = survey.streams[index++];
      threads_of_tid_.emplace(stream.tid, threads_.size());
      threads_.push_back({threads_.size(), process, stream, survey, surveyed.is_unfinished,
                          SortedEvents(stream, surveyed.order, buffer_bytes)});
    }
  }

  void play_until(PlayedThread& thread, std::int64_t clock) {
    for (Event event; (event = thread.events.front()) && event.clock() <= clock; thread.events.pop()) {
      rows_.advance_to(event.clock());
      if (!apply(thread, event) && misfits_++ == 0) {
        first_misfit_ = fmt::format(
            "{}: the event {} at clock {} does not fit those before it, so the rows may be "
            "wrong near such events",
            thread.stream.path, event.code(), event.clock());
      }
    }
  }

  /// Returns whether the event fits.
  bool apply(PlayedThread& thread, Event event) {
    const Rule rule = rules_.of(event.code());
    switch (rule.action) {
      case Action::set:
        rows_.set(thread.number, rule.type, rule.value);
        return true;
      case Action::push:
        rows_.push(thread.number, rule.type, rule.value);
        return true;
      case Action::pop:
        return rows_.pop(thread.number, rule.type, rule.value);
      case Action::start_thread:
        return start_thread(thread, event.field<std::int32_t>(0));
      case Action::change_state:
        return change_state(thread, ThreadState{rule.value});
      case Action::move_self:
        return rows_.move(thread.number, event.field<std::int32_t>(0));
      case Action::move_other:
        return move_other(thread, event.field<std::int32_t>(0), event.field<std::int32_t>(4));
      case Action::set_mark:
      case Action::push_mark:
      case Action::pop_mark:
        return change_mark(thread, rule.action, event);
      case Action::set_counters:
        return set_counters(thread, event);
      case Action::start_task:
      case Action::end_task:
      case Action::pause_task:
      case Action::resume_task:
        return change_task(thread, rule, event);
      case Action::push_task:
      case Action::pop_task:
      case Action::push_worksharing:
      case Action::pop_worksharing:
        return change_nested_work(thread, rule, event.field<std::uint32_t>(0));
      default:
        return true;
    }
  }

  bool start_thread(const PlayedThread& thread, std::int32_t cpu) {
    const bool had_cpu = rows_.has_cpu(thread.number);
    const bool has_moved = rows_.move(thread.number, cpu);
    rows_.change_state(thread.number, ThreadState::running);
    return has_moved && !had_cpu;
  }

  bool change_state(const PlayedThread& thread, ThreadState state) {
    const bool fits = may_follow(rows_.state(thread.number), state);
    rows_.change_state(thread.number, state);
    return fits;
  }

  /// A tid means the thread of the own process, or else that of any other in the loom.
  bool move_other(const PlayedThread& mover, std::int32_t cpu, std::int64_t tid) {
    const PlayedThread* target = nullptr;
    for (auto [found, end] = threads_of_tid_.equal_range(tid); found != end; ++found) {
      const PlayedThread& thread = threads_[found->second];
      if (!target || &thread.process == &mover.process) target = &thread;
    }
    if (!target) return false;
    return rows_.has_cpu(target->number) ? rows_.move(target->number, cpu) : target->is_unfinished;
  }

  bool change_mark(const PlayedThread& thread, Action action, Event event) {
    const auto value = event.field<std::int64_t>(0);
    const auto mark = event.field<std::uint32_t>(8);
    if (mark >= most_marks) return false;
    const EventType type = type::first_mark + mark;
    if (action == Action::pop_mark) return rows_.pop(thread.number, type, value);
    action == Action::push_mark ? rows_.push(thread.number, type, value)
                                : rows_.set(thread.number, type, value);
    return true;
  }

  bool set_counters(const PlayedThread& thread, Event event) {
    const std::size_t count = event.payload().size() / sizeof(std::int64_t);
    if (count > most_counters) return false;
    for (EventType index = 0; index < count; ++index)
      rows_.set(thread.number, type::first_counter + index,
                event.field<std::int64_t>(index * sizeof(std::int64_t)));
    return true;
  }

  /// The body's number counts only at the start: nOS-V may pause an ordinary task with a stale one.
  bool change_task(PlayedThread& thread, Rule rule, Event event) {
    const TaskChannels& channels = task_runtimes[rule.value];
    std::vector<TaskBody>& bodies = thread.bodies[rule.value];
    const auto task = event.field<std::uint32_t>(0);
    const bool starts = rule.action == Action::start_task;
    const bool ends = rule.action == Action::end_task;
    const bool runs = starts || rule.action == Action::resume_task;
    if (starts) {
      const TaskTable& tasks = thread.survey.tasks[rule.value];
      bodies.push_back({task, std::max(event.field<std::uint32_t>(4), 1U),
                        rows_.keeps(channels.task_type) ? tasks.type_value_of_task(task) : 0, false});
    }
    if (bodies.empty() || bodies.back().task != task) return false;
    bool fits = std::exchange(bodies.back().is_running, runs) != runs;
    if (ends) bodies.pop_back();
    show_body(thread, channels, bodies.empty() || !bodies.back().is_running ? nullptr : &bodies.back());
    if (starts || (runs && pausing_leaves_body_)) {
      rows_.push(thread.number, channels.subsystem, channels.in_body);
    } else if (ends || pausing_leaves_body_) {
      fits &= rows_.pop(thread.number, channels.subsystem, channels.in_body);
    }
    return fits;
  }

  void show_body(const PlayedThread& thread, const TaskChannels& channels, const TaskBody* body) {
    rows_.set(thread.number, channels.task, body ? body->task : 0);
    rows_.set(thread.number, channels.task_type, body ? body->type_value : 0);
    rows_.set(thread.number, channels.body, body ? body->number : 0);
    rows_.set(thread.number, channels.app, body ? thread.process.app_id : 0);
    rows_.set(thread.number, channels.rank, body ? thread.process.rank + std::int64_t{1} : 0);
  }

  /// `id` is a task's, or the type of a worksharing.
  bool change_nested_work(const PlayedThread& thread, Rule rule, std::uint32_t id) {
    const TaskChannels& channels = task_runtimes[rule.value];
    const TaskTable& tasks = thread.survey.tasks[rule.value];
    const bool is_task = rule.action == Action::push_task || rule.action == Action::pop_task;
    const std::int64_t label = is_task ? tasks.type_value_of_task(id) : tasks.value_of_type(id);
    if (rule.action == Action::push_task || rule.action == Action::push_worksharing) {
      if (is_task) rows_.push(thread.number, channels.task, id);
      rows_.push(thread.number, channels.task_type, label);
      return true;
    }
    const bool task_fits = !is_task || rows_.pop(thread.number, channels.task, id);
    return rows_.pop(thread.number, channels.task_type, label) && task_fits;
  }

  const Rules& rules_;
  LoomRows& rows_;
  bool pausing_leaves_body_;
  std::vector<PlayedThread> threads_;
  std::multimap<std::int64_t, std::size_t> threads_of_tid_;
  std::uint64_t misfits_ = 0;
  std::string first_misfit_;
};

}  // namespace

LoomRows::LoomRows(const Folder& folder, std::size_t loom, std::span<const TracePlan> plans)
    : place_(plans.front().looms[loom]), flags_several_threads_(folder.release == before_first_release) {
  TraceRecords* cpu_records = nullptr;
  TraceRecords* thread_records = nullptr;
  std::map<EventType, Slot> slots;
  for (const TracePlan& plan : plans) {
    (plan.rows == Rows::cpus ? cpu_records : thread_records) = &plan.trace->records;
    for (const EventType type : plan.trace->event_types) {
      Slot& slot = slots.try_emplace(type, Slot{type, plan.channels.at(type)}).first->second;
      (plan.rows == Rows::cpus ? slot.is_on_cpus : slot.is_on_threads) = true;
    }
  }
  slot_of_type_.fill(no_slot);
  for (const auto& [type, slot] : slots) {
    slot_of_type_[type] = static_cast<std::uint16_t>(slots_.size());
    slots_.push_back(slot);
  }
  for (const ObjectIndex row : place_.row_of_cpu)
    cpus_.push_back({.row = {cpu_records, row, std::vector<std::int64_t>(slots_.size())}});
  for (const Process& process : folder.looms[loom].processes) {
    for (const Stream& stream : process.streams) add_thread(process, stream, thread_records);
  }
}

void LoomRows::add_thread(const Process& process, const Stream& stream, TraceRecords* records) {
  const auto row = static_cast<ObjectIndex>(place_.first_thread_row + threads_.size());
  Thread& thread = threads_.emplace_back();
  thread.row = {records, row, std::vector<std::int64_t>(slots_.size())};
  thread.stacks.resize(slots_.size());
  for (const Slot& slot : slots_) {
    thread.values.push_back(slot.type == type::pid               ? process.pid
                            : slot.type == type::tid             ? stream.tid
                            : slot.type == type::running_threads ? 1
                            : is_idle_type(slot.type)            ? progressing
                                                                 : 0);
  }
}

void LoomRows::push(ThreadNumber thread, EventType type, std::int64_t value) {
  if (!keeps(type)) return;
  threads_[thread].stacks[slot_of_type_[type]].push_back(value);
  set_slot(threads_[thread], slot_of_type_[type], value);
}

bool LoomRows::pop(ThreadNumber thread, EventType type, std::int64_t value) {
  // As deep as ovniemu's stacks; it bounds the cost of a damaged stream.
  constexpr std::ptrdiff_t deepest_search = 512;
  if (!keeps(type)) return true;
  std::vector<std::int64_t>& stack = threads_[thread].stacks[slot_of_type_[type]];
  const auto bottom = stack.rbegin() + std::min(std::ssize(stack), deepest_search);
  const auto found = std::find(stack.rbegin(), bottom, value);
  if (found == bottom) return false;
  const bool was_on_top = found == stack.rbegin();
  stack.erase(found.base() - 1, stack.end());
  set_slot(threads_[thread], slot_of_type_[type], stack.empty() ? 0 : stack.back());
  return was_on_top;
}

void LoomRows::change_state(ThreadNumber thread, ThreadState state) {
  const bool leaves = state == ThreadState::dead || state == ThreadState::unknown;
  update(threads_[thread], state, leaves ? no_cpu : threads_[thread].cpu);
}

bool LoomRows::move(ThreadNumber thread, std::int32_t cpu_index) {
  const std::size_t virtual_cpu = cpus_.size() - 1;
  if (cpu_index != -1 && static_cast<std::size_t>(cpu_index) >= virtual_cpu) return false;
  const std::size_t cpu = cpu_index == -1 ? virtual_cpu : static_cast<std::size_t>(cpu_index);
  if (cpu != threads_[thread].cpu) update(threads_[thread], threads_[thread].state, cpu);
  return true;
}

void LoomRows::set_slot(Thread& thread, std::size_t slot, std::int64_t value) {
  thread.values[slot] = value;
  if (slots_[slot].is_on_threads && is_shown_in(slots_[slot].shown, thread.state))
    write(thread.row, slot, value);
  if (slots_[slot].is_on_cpus && thread.state == ThreadState::running && thread.cpu != no_cpu &&
      cpus_[thread.cpu].running.size() == 1) {
    write(cpus_[thread.cpu].row, slot, value);
  }
}

void LoomRows::update(Thread& thread, ThreadState state, std::size_t cpu) {
  const std::size_t old_cpu = std::exchange(thread.cpu, cpu);
  const bool was_running = std::exchange(thread.state, state) == ThreadState::running;
  if (thread.row.records) show_thread(thread);
  if (!cpus_.back().row.records) return;
  const bool is_running = state == ThreadState::running;
  if (was_running && old_cpu != no_cpu) std::erase(cpus_[old_cpu].running, &thread);
  if (is_running && cpu != no_cpu) cpus_[cpu].running.push_back(&thread);
  if (was_running && old_cpu != no_cpu && old_cpu != cpu) show_cpu(cpus_[old_cpu]);
  if (cpu != no_cpu && (cpu != old_cpu || is_running != was_running)) show_cpu(cpus_[cpu]);
}

void LoomRows::show_cpu(Cpu& cpu) {
  const std::size_t running = cpu.running.size();
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (!slots_[slot].is_on_cpus) continue;
    write(cpu.row, slot,
          running == 1 ? cpu.running[0]->values[slot] : value_without_thread(slots_[slot].type, running));
  }
}

void LoomRows::show_thread(Thread& thread) {
  if (keeps(type::thread_state))
    thread.values[slot_of_type_[type::thread_state]] = static_cast<std::int64_t>(thread.state);
  if (keeps(type::thread_cpu))
    thread.values[slot_of_type_[type::thread_cpu]] =
        thread.cpu == no_cpu ? 0 : cpus_[thread.cpu].row.index + 1;
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (!slots_[slot].is_on_threads) continue;
    write(thread.row, slot, is_shown_in(slots_[slot].shown, thread.state) ? thread.values[slot] : 0);
  }
}

/// What a CPU shows while it runs no thread, or several.
std::int64_t LoomRows::value_without_thread(EventType type, std::size_t running) const {
  if (type == type::running_threads) return static_cast<std::int64_t>(running);
  if (is_idle_type(type)) return resting;
  return running > 1 && flags_several_threads_ ? several_threads : 0;
}

/// A counter's value is for the time before it, so each one is a record, even if it equals the last.
void LoomRows::write(Row& row, std::size_t slot, std::int64_t value) {
  const EventType type = slots_[slot].type;
  if (std::exchange(row.values[slot], value) != value || type >= type::first_counter)
    row.records->edit(row.index).add(EventRecord{time_, value, type});
}

Diagnostics replay_loom(const Folder& folder, std::size_t loom, const Rules& rules, const LoomSurvey& survey,
                        std::span<const TracePlan> plans) {
  LoomRows rows(folder, loom, plans);
  return LoomReplay(folder, loom, rules, survey, rows).play();
}

}  // namespace headroom::ovni
