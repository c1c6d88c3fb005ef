#include "io/ovni/loom_rows.hpp"

#include <algorithm>

namespace headroom::ovni {
namespace {

bool is_shown_in(Shown shown, ThreadState state) {
  const bool is_changing = state == ThreadState::cooling || state == ThreadState::warming;
  return shown == Shown::always || state == ThreadState::running ||
         (shown == Shown::while_active && is_changing);
}

bool is_idle_type(EventType type) { return type == type::nosv_idle || type == type::nanos6_idle; }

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

}  // namespace headroom::ovni
