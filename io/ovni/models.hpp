#pragma once

#include <array>
#include <span>
#include <string_view>

#include "io/ovni/folder.hpp"
#include "io/ovni/types.hpp"

// ovni's models as tables: the channels that each one has, and what each event does to them.

namespace headroom::ovni {

struct Model {
  char letter;  ///< the first of its events' three
  std::string_view name;
  int major_version;  ///< the newest that is read
};

inline constexpr std::array<Model, 8> known_models{{{'O', "ovni", 1},
                                                    {'V', "nosv", 2},
                                                    {'6', "nanos6", 1},
                                                    {'P', "openmp", 1},
                                                    {'D', "nodes", 1},
                                                    {'M', "mpi", 1},
                                                    {'T', "tampi", 1},
                                                    {'K', "kernel", 1}}};

/// The values of type::thread_state.
enum class ThreadState { unknown, running, paused, dead, cooling, warming };

/// When a thread's own row shows a value of it. A CPU's row shows those of its one running thread.
enum class Shown { always, while_active, while_running, on_cpus_only };

/// One value that each thread has, and that becomes an event type.
struct Channel {
  EventType type;
  char model;
  std::string_view label;
  Shown shown;
  bool is_for_threads_only = false;
};

/// All but marks and counters.
std::span<const Channel> model_channels();

/// Where a runtime shows its tasks; 0 for a channel that it lacks.
struct TaskChannels {
  EventType task, task_type, subsystem, rank, app, body;
  std::int64_t in_body;  ///< the subsystem that a task's start pushes
};

/// nOS-V, Nanos6 and OpenMP, each with task and type ids of its own.
inline constexpr std::array<TaskChannels, 3> task_runtimes{
    {{type::nosv_task, type::nosv_task_type, type::nosv_subsystem, type::nosv_rank, type::nosv_app,
      type::nosv_body, 11},
     {type::nanos6_task, type::nanos6_task_type, type::nanos6_subsystem, type::nanos6_rank, 0, 0, 1},
     {type::openmp_task, type::openmp_label, 0, 0, 0, 0, 0}}};

enum class Action : std::uint8_t {
  unknown,
  ignore,
  set,  ///< these three give the rule's value to its type
  push,
  pop,
  start_thread,
  change_state,  ///< to the rule's value
  move_self,
  move_other,
  set_mark,
  push_mark,
  pop_mark,
  set_counters,
  open_late_region,
  close_late_region,
  define_type,  ///< from here on, the rule's value is an index in task_runtimes
  define_task,
  start_task,
  end_task,
  pause_task,
  resume_task,
  push_task,  ///< OpenMP's tasks and worksharings nest, and never pause
  pop_task,
  push_worksharing,
  pop_worksharing,
};

struct Rule {
  Action action = Action::unknown;
  std::uint8_t type = 0;
  std::uint8_t value = 0;
};

struct Stack;

/// The events and value labels of one release, whose subsystems are numbered as its own emulator does.
class Rules {
 public:
  explicit Rules(Release release);

  /// `code` is three ASCII letters.
  Rule of(std::string_view code) const { return rules_[index_of(code)]; }
  const std::map<EventType, TraceLabels::ByValue>& value_labels() const { return value_labels_; }

 private:
  static constexpr std::size_t letters = 128;

  std::size_t index_of(std::string_view code) const {
    return (page_of_model_[code[0] & 0x7f] * letters + (code[1] & 0x7f)) * letters + (code[2] & 0x7f);
  }
  void add_stack(const Stack& stack, Release release);

  std::array<std::uint8_t, letters> page_of_model_{};  ///< page 0 is for unknown models
  std::vector<Rule> rules_;
  std::map<EventType, TraceLabels::ByValue> value_labels_;
};

/// The value of a task type: a hash of its label, and so the same in every process and run.
std::int64_t task_type_value(std::string_view label);

}  // namespace headroom::ovni
