#include "analysis/tasks/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

namespace {

constexpr ColumnGroup label_time_columns(
    run_column<LabelTime>, column<&LabelTime::runtime>("nOS-V, Nanos6, OpenMP, NODES, TAMPI or MPI"),
    column<&LabelTime::label>("the same in all runs and releases"),
    column<&LabelTime::time_s>("s", "on all CPUs, without what is nested in it"),
    column<&LabelTime::share_pct>("%", "of the time in which CPUs ran one thread"),
    column<&LabelTime::intervals>("how often a CPU came to it"));

}  // namespace

const Schema TaskTypeRow::schema =
    schema_of<TaskTypeRow>("task_types", "CPU time by type of task", label_time_columns);

const Schema SubsystemRow::schema = schema_of<SubsystemRow>(
    "subsystems", "CPU time by the innermost part of each runtime", label_time_columns);

const Schema CpuRow::schema = schema_of<CpuRow>(
    "cpus", "What each CPU of a task-based run did; the first five times add up to the run's",
    run_column<CpuRow>, column<&CpuRow::cpu>("the loom's place, then the CPU's number"),
    column<&CpuRow::kind>("real, or virtual for the loom's threads that are not pinned"),
    column<&CpuRow::task_s>("s", "in tasks"),
    column<&CpuRow::other_s>("s", "running outside tasks, in the runtime or the program"),
    column<&CpuRow::waiting_s>("s", "running, but looking or waiting for work"),
    column<&CpuRow::empty_s>("s", "without a running thread"),
    column<&CpuRow::oversubscribed_s>("s", "with several running threads"),
    column<&CpuRow::most_threads>("running at once"));

}  // namespace headroom
