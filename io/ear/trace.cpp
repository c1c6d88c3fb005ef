#include "io/ear/trace.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/base/error.hpp"
#include "io/ear/columns.hpp"

namespace headroom::ear {
namespace {

/// The converter's numbers depend on a file's columns, and cfgs go by label. These are those of EAR 5.
constexpr EventType first_gpu_type = 85;
constexpr int value_digits = 6;

TraceTime microseconds(double seconds) { return std::llround(seconds * 1e6); }

/// Steps whose start is not known begin at time 0.
double offset_s(const JobStep& step, std::span<const JobStep> steps) {
  double first_start = absent;
  for (const JobStep& other : steps | std::views::filter(has_periods))
    first_start = std::fmin(first_start, other.start_unix_s);
  return std::fmax(step.start_unix_s - first_start, 0);
}

double duration_s(const JobStep& step) {
  double seconds = step.end_unix_s - step.start_unix_s;
  for (const auto& [name, node] : step.nodes) {
    if (!node.periods.empty()) seconds = std::fmax(seconds, node.periods.back().end_s);
  }
  return seconds;
}

auto timed_nodes(const JobStep& step) {
  return step.nodes | std::views::filter([](const auto& node) { return !node.second.periods.empty(); });
}

/// Up to the last that ever drew power.
int gpu_count(const MeasuredNode& node) {
  int count = 0;
  for (const MeasuredPeriod& period : node.periods) {
    if (!period.signature.gpus.empty()) count = std::max(count, period.signature.gpus.rbegin()->first + 1);
  }
  return count;
}

void add_application(const JobStep& step, TraceHeader& header) {
  const std::string id = fmt::format("({}.{}.{})", step.id.job, step.id.step, step.id.app);
  ByTraceLevel<Texts>& names = header.labels.objects;
  names[TraceLevel::application].push_back(step.name.empty() ? id : id + " " + step.name);
  std::vector<TraceLayout::Task> tasks;
  for (const auto& [name, node] : timed_nodes(step)) {
    const int gpus = gpu_count(node);
    tasks.push_back({.threads = static_cast<ObjectIndex>(std::max(gpus, 1))});
    names[TraceLevel::task].push_back(fmt::format("{} @ {}", id, name));
    if (gpus == 0) names[TraceLevel::thread].push_back(names[TraceLevel::task].back());
    for (int gpu = 0; gpu < gpus; ++gpu)
      names[TraceLevel::thread].push_back(fmt::format("{} GPU {} @ {}", id, gpu, name));
  }
  header.layout.add_application(tasks);
}

/// A count times a million would overflow, so it is stored as it is, and its precision scales it.
void add_types(std::span<const Metric> metrics, EventType type, TraceLabels& labels) {
  for (const Metric& metric : metrics)
    labels.types[type++] = {.label = std::string(metric.label),
                            .precision = metric.is_count ? -value_digits : 0};
}

class RecordWriter {
 public:
  RecordWriter(Trace& trace, const RecordSelection& selection) : trace_(trace), selection_(selection) {}

  void add_node(const JobStep& step, const MeasuredNode& node, ObjectIndex task, double offset_s) {
    const ObjectRange threads = trace_.layout.within(TraceLevel::task, task, TraceLevel::thread);
    offset_s_ = offset_s;
    if (selection_.states) {
      trace_.records.edit(threads[0])
          .add(StateRecord{microseconds(offset_s + node.periods.front().begin_s),
                           microseconds(offset_s + duration_s(step)), 1});
    }
    for (EventType metric = 0; metric < node_metrics.size(); ++metric) {
      add_series(node, threads[0], metric, node_metrics[metric],
                 [&](const Signature& signature) { return signature.node[metric]; });
    }
    for (int gpu = 0; step.has_gpu_columns && gpu < std::ssize(threads); ++gpu) {
      for (EventType metric = 0; metric < gpu_metrics.size(); ++metric) {
        add_series(node, threads[gpu], first_gpu_type + metric, gpu_metrics[metric],
                   [&](const Signature& signature) {
                     return signature.gpus.contains(gpu) ? signature.gpus.at(gpu)[metric] : 0;
                   });
      }
    }
  }

 private:
  void add_series(const MeasuredNode& node, ObjectIndex thread, EventType type, const Metric& metric,
                  auto value_of) {
    constexpr double largest_value = 9e18;
    const auto is_known = [&](const MeasuredPeriod& period) {
      return !is_absent(value_of(period.signature));
    };
    if (!selection_.has_event_type(type) || std::ranges::none_of(node.periods, is_known)) return;
    trace_.event_types.insert(type);
    ThreadRecords& records = trace_.records.edit(thread);
    records.add(EventRecord{microseconds(offset_s_ + node.periods.front().begin_s), 0, type});
    for (const MeasuredPeriod& period : node.periods) {
      const double value = is_known(period) ? value_of(period.signature) * (metric.is_count ? 1 : 1e6) : 0;
      records.add(EventRecord{microseconds(offset_s_ + period.end_s),
                              std::llround(std::clamp(value, -largest_value, largest_value)), type});
    }
  }

  Trace& trace_;
  const RecordSelection& selection_;
  double offset_s_ = 0;
};

}  // namespace

bool has_periods(const JobStep& step) { return !timed_nodes(step).empty(); }

TraceHeader trace_header(const std::string& source, std::span<const JobStep> steps) {
  if (std::ranges::none_of(steps, has_periods)) {
    throw InputError(
        "{} has no rows with a TIMESTAMP, so there is no timeline; add the loops file (eacct -r -c)", source);
  }
  TraceHeader header{.source = source, .unit = TimeUnit::microseconds};
  for (const JobStep& step : steps | std::views::filter(has_periods)) {
    add_application(step, header);
    header.declared_end =
        std::max(header.declared_end, microseconds(offset_s(step, steps) + duration_s(step)));
  }
  header.labels.states = {{0, "Idle"}, {1, "Running"}};
  add_types(node_metrics, 0, header.labels);
  add_types(gpu_metrics, first_gpu_type, header.labels);
  return header;
}

Trace make_trace(TraceHeader header, std::span<const JobStep> steps, const RecordSelection& selection) {
  Trace trace;
  static_cast<TraceHeader&>(trace) = std::move(header);
  trace.last_record_time = trace.declared_end;
  trace.records = TraceRecords(trace.layout.count(TraceLevel::thread));
  RecordWriter writer(trace, selection);
  ObjectIndex task = 0;
  for (const JobStep& step : steps | std::views::filter(has_periods)) {
    const double offset = offset_s(step, steps);
    for (const auto& [name, node] : timed_nodes(step)) writer.add_node(step, node, task++, offset);
    trace.diagnostics.merge(step.diagnostics);
  }
  return trace;
}

void shorten_row_names(TraceLabels& labels) {
  const Texts& tasks = labels.objects[TraceLevel::task];
  const std::string step = tasks.empty() ? "" : tasks.front().substr(0, tasks.front().find(' ') + 1);
  const auto is_of_step = [&](const std::string& name) { return name.starts_with(step); };
  const bool has_one_step = step.starts_with('(') && std::ranges::all_of(tasks, is_of_step);
  for (const std::string& name : labels.objects.values | std::views::join) {
    if (name.find(") GPU ") != std::string::npos) labels.spare_objects.insert(name);
    if (has_one_step && is_of_step(name))
      labels.short_names[name] = name.substr(step.size() + (name.starts_with(step + "@ ") ? 2 : 0));
  }
}

}  // namespace headroom::ear
