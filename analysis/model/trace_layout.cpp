#include "analysis/model/trace_layout.hpp"

#include <algorithm>

namespace headroom {
namespace {

bool is_top_level(TraceLevel level) { return level == TraceLevel::workload || level == TraceLevel::system; }

/// Where each rank can have a whole task (or node), a run is a multiple of the first one: if they are all
/// alike, none is then split between ranks.
ObjectIndex run_length(const TraceLayout& layout, TraceLevel level, ObjectIndex rank_count) {
  constexpr ObjectIndex runs_per_rank = 32;
  const TraceLevel group = level_above(level);
  const ObjectIndex groups = layout.count(group);
  const bool keeps_groups = groups > 0 && (groups % rank_count == 0 || groups / rank_count >= 8);
  const auto unit = std::max<ObjectIndex>(1, keeps_groups ? layout.within(group, 0, level).size() : 1);
  return unit * std::max<ObjectIndex>(1, layout.count(level) / unit / rank_count / runs_per_rank);
}

}  // namespace

std::string_view level_name(TraceLevel level) {
  constexpr std::array<std::string_view, trace_level_count> names{"thread", "task", "appl",  "workload",
                                                                  "cpu",    "node", "system"};
  return names[static_cast<std::size_t>(level)];
}

void TraceLayout::add_application(std::span<const Task> tasks) {
  for (const Task& task : tasks) {
    counts_[TraceLevel::thread] += task.threads;
    add_parent(TraceLevel::task, task.threads);
    node_of_task_.push_back(task.node);
  }
  add_parent(TraceLevel::application, static_cast<ObjectIndex>(tasks.size()));
  counts_[TraceLevel::workload] = 1;
}

void TraceLayout::add_node(ObjectIndex cpus) {
  counts_[TraceLevel::cpu] += cpus;
  add_parent(TraceLevel::node, cpus);
  counts_[TraceLevel::system] = 1;
}

void TraceLayout::add_parent(TraceLevel level, ObjectIndex children) {
  const TraceLevel below = level_below(level);
  first_child_[level].push_back(count(below) - children);
  parent_[below].resize(count(below), counts_[level]++);
}

ObjectRange TraceLayout::within(TraceLevel level, ObjectIndex object, TraceLevel inner) const {
  if (is_top_level(level)) return objects(inner);
  ObjectIndex first = object;
  ObjectIndex end = object + 1;
  for (; level != inner; level = level_below(level)) {
    const auto first_child = [&](ObjectIndex parent) {
      return parent < count(level) ? first_child_[level][parent] : count(level_below(level));
    };
    first = first_child(first);
    end = first_child(end);
  }
  return ObjectRange(first, end);
}

ObjectIndex TraceLayout::containing(TraceLevel level, ObjectIndex object, TraceLevel outer) const {
  if (is_top_level(outer)) return 0;
  for (; level != outer; level = level_above(level)) object = parent_[level][object];
  return object;
}

ObjectOwners::ObjectOwners(const TraceLayout& layout, int rank_count)
    : layout_(&layout),
      rank_count_(static_cast<ObjectIndex>(rank_count)),
      threads_per_run_(run_length(layout, TraceLevel::thread, rank_count_)),
      cpus_per_run_(run_length(layout, TraceLevel::cpu, rank_count_)) {}

int ObjectOwners::owner(TraceLevel level, ObjectIndex object) const {
  const ObjectIndex first = *layout_->within(level, object, finest_level(level)).begin();
  return static_cast<int>(first / (is_resource_level(level) ? cpus_per_run_ : threads_per_run_) %
                          rank_count_);
}

std::vector<ObjectIndex> ObjectOwners::threads_of(int rank) const {
  std::vector<ObjectIndex> threads;
  for (const ObjectIndex thread : layout_->objects(TraceLevel::thread)) {
    if (owner(TraceLevel::thread, thread) == rank) threads.push_back(thread);
  }
  return threads;
}

}  // namespace headroom
