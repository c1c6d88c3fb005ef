#include "analysis/model/ovni_types.hpp"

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

bool has_label(const TraceLabels& labels, EventType type, std::string_view part) {
  const auto found = labels.types.find(type);
  return found != labels.types.end() && found->second.label.find(part) != std::string::npos;
}

bool has_old_numbers(const TraceLabels& labels) { return has_label(labels, 60, "CPU: PID of the RUNNING"); }

std::optional<EventType> unless_zero(EventType type) {
  return type == 0 ? std::nullopt : std::optional(type);
}

}  // namespace

bool has_ovni_labels(const TraceLabels& labels) {
  return has_old_numbers(labels) || has_label(labels, type::flush, "Flushing ovni buffer") ||
         has_label(labels, type::nosv_subsystem, "nOS-V subsystem");
}

std::optional<EventType> cpu_type(const TraceLabels& labels, EventType type) {
  if (!has_old_numbers(labels)) return type;
  const auto* const alias = std::ranges::find(type_aliases, type, &TypeAlias::current);
  return alias == std::end(type_aliases) ? std::nullopt : unless_zero(alias->old_cpu);
}

std::optional<EventType> type_of_cfg_label(const TraceLabels& labels, std::string_view label) {
  const bool is_for_cpus = label.starts_with("CPU: ");
  if ((!is_for_cpus && !label.starts_with("Thread: ")) || !has_ovni_labels(labels)) return std::nullopt;
  label.remove_prefix(label.find(' ') + 1);
  for (const TypeAlias& alias : type_aliases) {
    if (!label.starts_with(alias.label)) continue;
    return has_old_numbers(labels) ? unless_zero(is_for_cpus ? alias.old_cpu : alias.old_thread)
                                   : alias.current;
  }
  return std::nullopt;
}

}  // namespace headroom::ovni
