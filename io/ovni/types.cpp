#include "io/ovni/types.hpp"

#include <algorithm>

namespace headroom::ovni {
namespace {

struct TypeAlias {
  std::string_view label;  ///< how it starts in a cfg, after "CPU: " or "Thread: "
  EventType current;
  EventType old_cpu;  ///< 0 for none
  EventType old_thread;
};

constexpr TypeAlias type_aliases[]{
    {"PID of", type::pid, 60, 10},
    {"TID of", type::tid, 61, 11},
    {"Number of RUNNING threads", type::running_threads, 62, 0},
    {"State of", type::thread_state, 0, 13},
    {"CPU affinity", type::thread_cpu, 0, 15},
    {"Flus", type::flush, 66, 16},  // spelt in two ways
    {"nOS-V TaskID", type::nosv_task, 70, 20},
    {"nOS-V task TypeID", type::nosv_task_type, 71, 21},
    {"nOS-V task type", type::nosv_task_type, 71, 21},
    {"nOS-V task AppID", type::nosv_app, 72, 22},
    {"nOS-V subsystem", type::nosv_subsystem, 73, 23},
    {"nOS-V task MPI rank", type::nosv_rank, 74, 24},
    {"NODES subsystem", type::nodes_subsystem, 100, 50},
    {"Context switches", type::context_switch, 105, 55},
};

struct Runtime {
  const char* name;
  EventType task_type;  ///< 0 for none
  EventType subsystem;
};

constexpr Runtime all_runtimes[]{
    {"nOS-V", type::nosv_task_type, type::nosv_subsystem},
    {"Nanos6", type::nanos6_task_type, type::nanos6_subsystem},
    {"OpenMP", type::openmp_label, type::openmp_subsystem},
    {"NODES", 0, type::nodes_subsystem},
    {"TAMPI", 0, type::tampi_subsystem},
    {"MPI", 0, type::mpi_function},
};

/// How the labels start of the subsystems and idle states in which a thread has no work.
constexpr std::string_view waiting_labels[]{"Scheduler: Hungry",
                                            "Scheduler: Serving",
                                            "Worker: Looking for work",
                                            "Worker: Sponge mode",
                                            "Barrier: ",
                                            "Runtime: Worker main loop",
                                            "Resting",
                                            "Absorbing noise"};

bool has_old_numbers(const TraceLabels& labels) {
  const auto found = labels.types.find(60);
  return found != labels.types.end() &&
         found->second.label.find("CPU: PID of the RUNNING") != std::string::npos;
}

/// The number that CPU rows have for a type of today; 0 if it came later.
EventType cpu_type(const TraceLabels& labels, EventType type) {
  if (!has_old_numbers(labels)) return type;
  const auto* const alias = std::ranges::find(type_aliases, type, &TypeAlias::current);
  return alias == std::end(type_aliases) ? 0 : alias->old_cpu;
}

void add_cpu_channel(CpuTrace& cpus, CpuChannel::Role role, EventType today, const char* runtime = "") {
  const TraceLabels& labels = cpus.trace->labels;
  const EventType number = cpu_type(labels, today);
  if (number == 0) return;
  CpuChannel& channel = cpus.channels.emplace_back(CpuChannel{role, number, runtime});
  if (labels.types.contains(number)) channel.labels = labels.value_lists[labels.types.at(number).values];
  const bool can_wait = role == CpuChannel::Role::idle_state || role == CpuChannel::Role::subsystem;
  for (auto& entry : channel.labels) {
    const auto starts_label = [&](std::string_view start) { return entry.second.starts_with(start); };
    if (can_wait && std::ranges::any_of(waiting_labels, starts_label))
      channel.waiting_values.insert(entry.first);
    if (today == type::nosv_subsystem && entry.second == "Task: Running") entry.second = "Task: In body";
  }
}

}  // namespace

void add_type_aliases(TraceLabels& labels) {
  const bool is_old = has_old_numbers(labels);
  for (const auto& [label, current, old_cpu, old_thread] : type_aliases) {
    if (!is_old || old_cpu != 0)
      labels.type_aliases["CPU: " + std::string(label)] = is_old ? old_cpu : current;
    if (!is_old || old_thread != 0)
      labels.type_aliases["Thread: " + std::string(label)] = is_old ? old_thread : current;
  }
}

std::optional<CpuTrace> as_cpu_trace(const std::shared_ptr<Trace>& trace) {
  using enum CpuChannel::Role;
  CpuTrace cpus{trace};
  for (const ObjectIndex row : trace->layout.objects(TraceLevel::thread))
    cpus.is_virtual.push_back(trace->object_label(TraceLevel::thread, row).ends_with(".*"));
  if (!cpus.is_virtual.back()) return std::nullopt;
  add_cpu_channel(cpus, running_threads, type::running_threads);
  add_cpu_channel(cpus, process, type::pid);
  add_cpu_channel(cpus, switched_out, type::context_switch);
  add_cpu_channel(cpus, idle_state, type::nosv_idle);
  add_cpu_channel(cpus, idle_state, type::nanos6_idle);
  for (const Runtime& runtime : all_runtimes) {
    add_cpu_channel(cpus, task_type, runtime.task_type, runtime.name);
    add_cpu_channel(cpus, subsystem, runtime.subsystem, runtime.name);
  }
  return cpus;
}

}  // namespace headroom::ovni
