#pragma once

#include <array>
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

}  // namespace headroom::ovni
