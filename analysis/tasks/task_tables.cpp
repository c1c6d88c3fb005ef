#include "analysis/tasks/task_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/loops/speedup.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/tasks/rows.hpp"

namespace headroom::tasks {
namespace {

double percent(TraceTime part, TraceTime whole) {
  return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

template <class Row>
Table value_table(const std::string& run, const CpuTrace& cpus, const CpuTimes& times,
                  CpuChannel::Role role) {
  const Trace& trace = *cpus.trace;
  std::vector<Row> rows;
  TraceTime running = 0;
  for (const auto& [row, cpu] : times.rows) running += cpu.in_task + cpu.outside_tasks + cpu.waiting;
  for (const CpuChannel& channel : cpus.channels) {
    const auto found = times.values.find(channel.type);
    if (channel.role != role || found == times.values.end()) continue;
    // Values change between releases, so runs are compared by their labels.
    std::map<std::string, ValueTime> by_label;
    for (const auto& [value, sum] : found->second) {
      ValueTime& total = by_label[channel.labels.contains(value) ? channel.labels.at(value)
                                                                 : fmt::format("value {}", value)];
      total = {total.time + sum.time, total.intervals + sum.intervals};
    }
    std::vector<std::pair<std::string, ValueTime>> sums(by_label.begin(), by_label.end());
    std::ranges::stable_sort(sums, std::greater{}, [](const auto& sum) { return sum.second.time; });
    for (const auto& [label, sum] : sums)
      rows.push_back({{.run = run,
                       .runtime = channel.runtime,
                       .label = label,
                       .time_s = trace.seconds(sum.time),
                       .share_pct = percent(sum.time, running),
                       .intervals = sum.intervals}});
  }
  return rows;
}

Table cpus_table(const std::string& run, const CpuTrace& cpus, const CpuTimes& times) {
  const Trace& trace = *cpus.trace;
  std::vector<CpuRow> rows;
  for (const auto& [row, cpu] : times.rows) {
    const std::string label = trace.object_label(TraceLevel::thread, row);
    rows.push_back({.run = run,
                    .cpu = label.substr(std::min(label.find_first_not_of(' '), label.size())),
                    .kind = cpus.is_virtual[row] ? "virtual" : "real",
                    .task_s = trace.seconds(cpu.in_task),
                    .other_s = trace.seconds(cpu.outside_tasks),
                    .waiting_s = trace.seconds(cpu.waiting),
                    .empty_s = trace.is_cut_off ? absent : trace.seconds(cpu.empty),
                    .oversubscribed_s = trace.seconds(cpu.oversubscribed),
                    .most_threads = cpu.most_threads});
  }
  return rows;
}

std::string_view reason_against_shares(const CpuTrace& cpus) {
  const Trace& trace = *cpus.trace;
  if (cpu_count(cpus) == 0) return "The trace lists no CPU.";
  if (trace.end() == 0) return "The trace has no length.";
  if (trace.is_cut_off) return "Some events were lost, so a CPU that looks empty may have been busy.";
  return cpus.shares_gap;
}

Table task_metrics(const std::string& run, const CpuTrace& cpus, const CpuTimes& times) {
  const Trace& trace = *cpus.trace;
  CpuTime real;
  TraceTime oversubscribed = 0, unpinned = 0, switched_out = 0;
  for (const auto& [row, cpu] : times.rows) {
    oversubscribed += cpu.oversubscribed;
    switched_out += cpu.switched_out;
    if (cpus.is_virtual[row]) {
      unpinned += trace.end() - cpu.empty;
    } else {
      real = {.in_task = real.in_task + cpu.in_task,
              .waiting = real.waiting + cpu.waiting,
              .empty = real.empty + cpu.empty};
    }
  }
  const TraceTime available = trace.end() * cpu_count(cpus);
  const std::string_view gap = reason_against_shares(cpus);
  bool has_tasks = false;
  bool has_kernel_events = false;
  for (const CpuChannel& channel : cpus.channels) {
    has_tasks |= channel.role == CpuChannel::Role::task_type && times.values.contains(channel.type);
    has_kernel_events |=
        channel.role == CpuChannel::Role::switched_out && trace.event_types.contains(channel.type);
  }
  MetricRows metrics(run, "");
  metrics.add("task_pct", percent(real.in_task, available), has_tasks ? gap : "The trace holds no task.");
  metrics.add("cpu_idle_pct", percent(real.empty + real.waiting, available), gap);
  metrics.add("cpu_empty_pct", percent(real.empty, available), gap);
  metrics.add("oversubscribed_s", trace.seconds(oversubscribed));
  metrics.add("unpinned_s", trace.seconds(unpinned));
  metrics.add("switched_out_s", trace.seconds(switched_out),
              has_kernel_events ? "" : "The trace has no kernel events.");
  return metrics.table();
}

}  // namespace

int cpu_count(const CpuTrace& cpus) { return static_cast<int>(std::ranges::count(cpus.is_virtual, false)); }

Tables task_tables(const std::string& run, const CpuTrace& cpus, const CpuTimes& times) {
  Tables tables;
  tables.add(value_table<TaskTypeRow>(run, cpus, times, CpuChannel::Role::task_type));
  tables.add(value_table<SubsystemRow>(run, cpus, times, CpuChannel::Role::subsystem));
  tables.add(cpus_table(run, cpus, times));
  tables.add(task_metrics(run, cpus, times));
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
