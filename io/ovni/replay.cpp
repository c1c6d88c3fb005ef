#include "io/ovni/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <queue>

#include "io/ovni/loom_rows.hpp"

namespace headroom::ovni {
namespace {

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

Diagnostics replay_loom(const Folder& folder, std::size_t loom, const Rules& rules, const LoomSurvey& survey,
                        std::span<const TracePlan> plans) {
  LoomRows rows(folder, loom, plans);
  return LoomReplay(folder, loom, rules, survey, rows).play();
}

}  // namespace headroom::ovni
