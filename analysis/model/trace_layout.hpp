#pragma once

#include <array>
#include <cstdint>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

namespace headroom {

/// The two hierarchies of a trace, each from its finest level up.
enum class TraceLevel { thread, task, application, workload, cpu, node, system };
inline constexpr std::size_t trace_level_count = 7;

template <class Value>
struct ByTraceLevel {
  Value& operator[](TraceLevel level) { return values[static_cast<std::size_t>(level)]; }
  const Value& operator[](TraceLevel level) const { return values[static_cast<std::size_t>(level)]; }
  void serialize(auto& archive) { archive(values); }

  std::array<Value, trace_level_count> values{};
};

/// As a .cfg spells it.
std::string_view level_name(TraceLevel level);
inline bool is_resource_level(TraceLevel level) { return level >= TraceLevel::cpu; }
inline TraceLevel level_above(TraceLevel level) { return TraceLevel{static_cast<int>(level) + 1}; }
inline TraceLevel level_below(TraceLevel level) { return TraceLevel{static_cast<int>(level) - 1}; }
/// The finest level of the hierarchy that `level` is in.
inline TraceLevel finest_level(TraceLevel level) {
  return is_resource_level(level) ? TraceLevel::cpu : TraceLevel::thread;
}

/// An object's place among all objects of its level, from 0, in the order of the trace's header.
using ObjectIndex = std::uint32_t;
using ObjectRange = std::ranges::iota_view<ObjectIndex, ObjectIndex>;
inline constexpr ObjectIndex no_object = UINT32_MAX;
/// The most threads, and the most CPUs, of one trace.
inline constexpr ObjectIndex most_trace_objects = 1U << 24;

/// Which threads, tasks, applications, CPUs and nodes a trace has.
class TraceLayout {
 public:
  struct Task {
    ObjectIndex threads = 1;
    ObjectIndex node = no_object;
  };

  /// Readers keep within most_trace_objects. Every application has a task, and every task a thread.
  void add_application(std::span<const Task> tasks);
  void add_node(ObjectIndex cpus);

  /// 0 at every resource level of a trace without resources.
  ObjectIndex count(TraceLevel level) const { return counts_[level]; }
  ObjectRange objects(TraceLevel level) const { return ObjectRange(0U, count(level)); }
  /// The objects of the level `inner` that make up `object`. `inner` may be `level` itself.
  ObjectRange within(TraceLevel level, ObjectIndex object, TraceLevel inner) const;
  /// The object of the level `outer` that holds `object`. `outer` may be `level` itself.
  ObjectIndex containing(TraceLevel level, ObjectIndex object, TraceLevel outer) const;
  /// no_object if the trace does not say.
  ObjectIndex node_of_task(ObjectIndex task) const { return node_of_task_[task]; }

  void serialize(auto& archive) { archive(counts_, first_child_, parent_, node_of_task_); }

 private:
  /// Adds an object of `level` that holds the last `children` objects of the level below.
  void add_parent(TraceLevel level, ObjectIndex children);

  ByTraceLevel<ObjectIndex> counts_;
  ByTraceLevel<std::vector<ObjectIndex>> first_child_;  ///< of tasks, applications and nodes
  ByTraceLevel<std::vector<ObjectIndex>> parent_;       ///< of threads, tasks and CPUs
  std::vector<ObjectIndex> node_of_task_;
};

/// Which rank holds each object of a trace. Runs of neighbouring objects are assigned in turn, so that all
/// ranks have work while the rows of a view are written in order.
class ObjectOwners {
 public:
  ObjectOwners(const TraceLayout& layout, int rank_count);

  int rank_count() const { return static_cast<int>(rank_count_); }
  /// An object belongs to the rank of its first thread or CPU.
  int owner(TraceLevel level, ObjectIndex object) const;
  /// In rising order.
  std::vector<ObjectIndex> threads_of(int rank) const;

 private:
  const TraceLayout* layout_;
  ObjectIndex rank_count_;
  ObjectIndex threads_per_run_;
  ObjectIndex cpus_per_run_;
};

}  // namespace headroom
