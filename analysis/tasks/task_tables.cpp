#include "analysis/tasks/task_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/loops/speedup.hpp"
#include "analysis/model/ovni_types.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/tasks/rows.hpp"

namespace headroom::tasks {
namespace {

double in_seconds(const Trace& trace, TraceTime time) {
  return TimeScale(trace.unit, TimeUnit::seconds)(static_cast<double>(time));
}

double percent(TraceTime part, TraceTime whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

/// Values change between releases, so runs are compared by this.
std::string label_of(const Trace& trace, EventType today, std::int64_t value) {
  const std::string* label =
      trace.labels.value_label(ovni::cpu_type(trace.labels, today).value_or(today), value);
  if (!label) return fmt::format("value {}", value);
  return today == ovni::type::nosv_subsystem && *label == "Task: Running" ? "Task: In body" : *label;
}

template <class Row>
Table value_table(const std::string& run, const Trace& trace, const CpuTimes& times,
                  EventType Runtime::* kind) {
  std::vector<Row> rows;
  TraceTime running = 0;
  for (const auto& [row, cpu] : times.rows) running += cpu.in_task + cpu.outside_tasks + cpu.waiting;
  for (const Runtime& runtime : runtimes()) {
    const auto found = times.values.find(runtime.*kind);
    if (found == times.values.end()) continue;
    std::map<std::string, ValueTime> by_label;
    for (const auto& [value, sum] : found->second) {
      ValueTime& total = by_label[label_of(trace, runtime.*kind, value)];
      total = {total.time + sum.time, total.intervals + sum.intervals};
    }
    std::vector<std::pair<std::string, ValueTime>> sums(by_label.begin(), by_label.end());
    std::ranges::stable_sort(sums, std::greater{}, [](const auto& sum) { return sum.second.time; });
    for (const auto& [label, sum] : sums)
      rows.push_back({{.run = run,
                       .runtime = std::string(runtime.name),
                       .label = label,
                       .time_s = in_seconds(trace, sum.time),
                       .share_pct = percent(sum.time, running),
                       .intervals = sum.intervals}});
  }
  return rows;
}

Table cpus_table(const std::string& run, const Trace& trace, const CpuTimes& times) {
  std::vector<CpuRow> rows;
  for (const auto& [row, cpu] : times.rows) {
    const std::string label = trace.object_label(TraceLevel::thread, row);
    rows.push_back({.run = run,
                    .cpu = label.substr(std::min(label.find_first_not_of(' '), label.size())),
                    .kind = is_virtual_cpu(trace, row) ? "virtual" : "real",
                    .task_s = in_seconds(trace, cpu.in_task),
                    .other_s = in_seconds(trace, cpu.outside_tasks),
                    .waiting_s = in_seconds(trace, cpu.waiting),
                    .empty_s = trace.is_cut_off ? absent : in_seconds(trace, cpu.empty),
                    .oversubscribed_s = in_seconds(trace, cpu.oversubscribed),
                    .most_threads = cpu.most_threads});
  }
  return rows;
}

std::string_view reason_against_shares(const Trace& trace) {
  if (cpu_count(trace) == 0) return "The trace lists no CPU.";
  if (trace.end() == 0) return "The trace has no length.";
  if (trace.is_cut_off) return "Some events were lost, so a CPU that looks empty may have been busy.";
  if (trace.diagnostics.contains("unlisted_cpus")) return "The trace does not list all its CPUs.";
  if (trace.diagnostics.contains("unsynchronised_clocks")) return "The nodes' clocks are not synchronised.";
  return "";
}

Table task_metrics(const std::string& run, const Trace& trace, const CpuTimes& times) {
  CpuTime real;
  TraceTime oversubscribed = 0, unpinned = 0, switched_out = 0;
  for (const auto& [row, cpu] : times.rows) {
    oversubscribed += cpu.oversubscribed;
    switched_out += cpu.switched_out;
    if (is_virtual_cpu(trace, row)) {
      unpinned += trace.end() - cpu.empty;
    } else {
      real = {.in_task = real.in_task + cpu.in_task,
              .waiting = real.waiting + cpu.waiting,
              .empty = real.empty + cpu.empty};
    }
  }
  const TraceTime available = trace.end() * cpu_count(trace);
  const std::string_view gap = reason_against_shares(trace);
  const auto has_events = [&](EventType today) {
    const auto number = ovni::cpu_type(trace.labels, today);
    return number && trace.event_types.contains(*number);
  };
  const bool has_tasks = std::ranges::any_of(
      runtimes(), [&](const Runtime& runtime) { return times.values.contains(runtime.task_type); });
  MetricRows metrics(run, "");
  metrics.add("task_pct", percent(real.in_task, available), has_tasks ? gap : "The trace holds no task.");
  metrics.add("cpu_idle_pct", percent(real.empty + real.waiting, available), gap);
  metrics.add("cpu_empty_pct", percent(real.empty, available), gap);
  metrics.add("oversubscribed_s", in_seconds(trace, oversubscribed));
  metrics.add("unpinned_s", in_seconds(trace, unpinned));
  metrics.add("switched_out_s", in_seconds(trace, switched_out),
              has_events(ovni::type::context_switch) ? "" : "The trace has no kernel events.");
  return metrics.table();
}

}  // namespace

int cpu_count(const TraceHeader& trace) {
  return static_cast<int>(
      std::ranges::count_if(trace.layout.objects(TraceLevel::thread),
                            [&](ObjectIndex row) { return !is_virtual_cpu(trace, row); }));
}

Tables task_tables(const std::string& run, const Trace& trace, const CpuTimes& times) {
  Tables tables;
  tables.add(value_table<TaskTypeRow>(run, trace, times, &Runtime::task_type));
  tables.add(value_table<SubsystemRow>(run, trace, times, &Runtime::subsystem));
  tables.add(cpus_table(run, trace, times));
  tables.add(task_metrics(run, trace, times));
  return tables;
}

std::vector<Finding> task_findings(const Tables& tables) {
  std::vector<Finding> findings;
  for (const RunRow& row : tables.rows<RunRow>()) {
    const std::string& run = row.run;
    const double idle_pct = metric_value(tables, run, "cpu_idle_pct");
    const double empty_pct = metric_value(tables, run, "cpu_empty_pct");
    // Threads that are not pinned may have been using the CPUs that look idle.
    const double unpinned_pct = 100 * metric_value(tables, run, "unpinned_s") /
                                (metric_value(tables, run, "elapsed_s") * as_real(row.threads));
    const double spare_pct = idle_pct - unpinned_pct;
    if (is_absent(spare_pct) || spare_pct < 1 || spare_pct >= 100) continue;
    findings.push_back(
        {.run = run,
         .kind = "idle_cpus",
         .speedup = speedup_by_saving(spare_pct, 100),
         .action = "Keep the CPUs busy: have more tasks ready at once, or use fewer CPUs",
         .place = fmt::format("{} CPUs", as_real(row.threads)),
         .evidence = fmt::format(
             "They are idle for {:.1f}% of their time: {:.1f}% with a thread that waits for work, "
             "and {:.1f}% with none.",
             idle_pct, idle_pct - empty_pct, empty_pct)});
  }
  return findings;
}

}  // namespace headroom::tasks
