#include "io/ovni/trace_plan.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "analysis/base/error.hpp"

namespace headroom::ovni {
namespace {

/// The first corrected clock of each host that has events.
std::map<std::string, std::int64_t> first_clocks_of_hosts(const Folder& folder, const Findings& findings) {
  std::map<std::string, std::int64_t> clocks;
  for (const auto& [index, extent] : findings.looms) {
    if (extent.last_clock < 0) continue;
    const Loom& loom = folder.looms[index];
    const std::int64_t clock = extent.first_clock + loom.clock_offset_ns;
    std::int64_t& first = clocks.try_emplace(loom.host(), clock).first->second;
    first = std::min(first, clock);
  }
  return clocks;
}

/// Time 0 is the first event of all. Nodes' clocks count from their own boot, so those without an offset that
/// are far apart cannot be compared, and each then starts at 0.
void place_in_time(const Folder& folder, const Findings& findings, TracePlan& plan) {
  constexpr std::int64_t hour_ns = 3600'000'000'000;
  const auto first_clocks = first_clocks_of_hosts(folder, findings);
  if (first_clocks.empty()) {
    throw InputError(
        "{} holds no event; a thread writes its events when its buffer is full or it ends, so let "
        "the job finish",
        folder.source);
  }
  const auto [earliest, latest] = std::ranges::minmax(first_clocks | std::views::values);
  const auto unsynchronised = std::ranges::find(folder.looms, false, &Loom::has_clock_offset);
  const bool is_in_doubt = first_clocks.size() > 1 && unsynchronised != folder.looms.end();
  const bool aligns_starts = is_in_doubt && latest - earliest > hour_ns;
  if (is_in_doubt) {
    plan.trace->diagnostics.add(
        Severity::warning, "unsynchronised_clocks",
        fmt::format("{}: clock-offsets.txt has no offset for {}, so {}; run ovnisync in the job",
                    folder.source, unsynchronised->host(),
                    aligns_starts ? "each node's first event is put at time 0"
                                  : "the nodes' clocks are taken as equal"));
  }
  for (const auto& [index, extent] : findings.looms) {
    if (extent.last_clock < 0) continue;
    const Loom& loom = folder.looms[index];
    const std::int64_t start =
        (aligns_starts ? first_clocks.at(loom.host()) : earliest) - loom.clock_offset_ns;
    plan.looms[index].clock_at_start = start;
    plan.trace->declared_end = std::max(plan.trace->declared_end, extent.last_clock - start);
  }
}

/// The system's number of each CPU, by index. The list is written when a thread ends, so a killed job may
/// lack it.
std::vector<int> cpu_numbers(const Loom& loom, int cpus_in_use, Diagnostics& diagnostics) {
  const int listed = loom.cpus.empty() ? 0 : loom.cpus.rbegin()->first + 1;
  std::vector<int> numbers(static_cast<std::size_t>(std::max(listed, cpus_in_use)));
  if (numbers.size() == loom.cpus.size()) {
    std::ranges::copy(loom.cpus | std::views::values, numbers.begin());
    return numbers;
  }
  diagnostics.add(
      Severity::warning, "unlisted_cpus",
      fmt::format("the metadata of loom {} does not list all its CPUs; those up to the highest in use "
                  "are shown, named by their index",
                  loom.name));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Texts place_cpus(const Folder& folder, const Findings& findings, TracePlan& plan) {
  const bool is_old = folder.release == before_first_release;
  Texts names;
  for (const auto& [index, extent] : findings.looms) {
    const std::vector<int> numbers = cpu_numbers(folder.looms[index], extent.cpus, plan.trace->diagnostics);
    std::vector<std::size_t> order(numbers.size());
    std::iota(order.begin(), order.end(), 0);
    if (!is_old) std::ranges::stable_sort(order, {}, [&](std::size_t cpu) { return numbers[cpu]; });
    std::vector<ObjectIndex>& rows = plan.looms[index].row_of_cpu;
    rows.resize(numbers.size());
    for (const std::size_t cpu : order) {
      rows[cpu] = static_cast<ObjectIndex>(names.size());
      names.push_back(is_old ? fmt::format("CPU {}.{}", index, cpu)
                             : fmt::format(" CPU {}.{}", index, numbers[cpu]));
    }
    rows.push_back(static_cast<ObjectIndex>(names.size()));
    names.push_back(fmt::format("{}CPU {}.*", is_old ? "" : "v", index));
  }
  return names;
}

Texts place_threads(const Folder& folder, TracePlan& plan) {
  const char* const prefix = folder.release == before_first_release ? "THREAD" : "TH";
  Texts names;
  for (std::size_t index = 0; index < folder.looms.size(); ++index) {
    plan.looms[index].first_thread_row = static_cast<ObjectIndex>(names.size());
    for (const Process& process : folder.looms[index].processes) {
      for (const Stream& stream : process.streams)
        names.push_back(fmt::format("{} {}.{}", prefix, process.app_id, stream.tid));
    }
  }
  return names;
}

void add_channel(TracePlan& plan, EventType type, Shown shown, std::string label,
                 TraceLabels::ByValue values) {
  TraceLabels& labels = plan.trace->labels;
  plan.channels[type] = shown;
  labels.types[type] = {std::move(label), labels.value_lists.size()};
  labels.value_lists.push_back(std::move(values));
}

std::string channel_label(const Channel& channel, Rows rows) {
  const bool names_no_thread =
      channel.shown == Shown::on_cpus_only || (rows == Rows::threads && channel.shown == Shown::always);
  if (names_no_thread) return std::string(channel.label);
  const bool is_active = rows == Rows::threads && channel.shown == Shown::while_active;
  return fmt::format("{} of the {} thread", channel.label, is_active ? "ACTIVE" : "RUNNING");
}

std::map<EventType, TraceLabels::ByValue> value_labels_of(const Rules& rules, const Findings& findings,
                                                          const Texts& cpu_names) {
  auto values = rules.value_labels();
  for (const auto& [type, labels_by_value] : findings.task_type_labels) {
    for (const auto& [value, labels] : labels_by_value)
      values[type][value] = fmt::to_string(fmt::join(labels, " or "));
  }
  for (const TaskChannels& runtime : task_runtimes)
    values[runtime.task_type].try_emplace(unknown_task_type, "(task of unknown type)");
  for (std::int64_t number = 1; const std::string& name : cpu_names)
    values[type::thread_cpu][number++] = name;
  return values;
}

void add_channels(const Folder& folder, const Rules& rules, const Findings& findings, const Texts& cpu_names,
                  TracePlan& plan) {
  auto values = value_labels_of(rules, findings, cpu_names);
  for (const Channel& channel : model_channels()) {
    const bool is_in_use = folder.models.contains(channel.model) || findings.models.contains(channel.model);
    const bool fits_rows =
        plan.rows == Rows::cpus ? !channel.is_for_threads_only : channel.shown != Shown::on_cpus_only;
    if (!is_in_use || !fits_rows) continue;
    if (folder.release == before_first_release)
      values[channel.type][several_threads] = "Several threads running";
    add_channel(plan, channel.type, channel.shown, channel_label(channel, plan.rows), values[channel.type]);
  }
  std::map<int, Mark> marks = folder.marks;
  for (const int mark : findings.marks) marks.try_emplace(mark, Mark{fmt::format("Mark {}", mark)});
  for (const auto& [index, mark] : marks)
    add_channel(plan, type::first_mark + index, Shown::while_active, mark.title, mark.labels);
  for (const auto& [index, name] : folder.counters)
    add_channel(plan, type::first_counter + index, Shown::while_active, name, {});
}

}  // namespace

TracePlan::TracePlan(const Folder& folder, const Rules& rules, const Findings& findings, Rows shown_rows)
    : rows(shown_rows), looms(folder.looms.size()) {
  trace->source = folder.source;
  trace->unit = TimeUnit::nanoseconds;
  trace->is_cut_off = findings.has_unfinished_streams;
  trace->diagnostics = folder.diagnostics;
  trace->diagnostics.merge(findings.diagnostics);
  place_in_time(folder, findings, *this);
  const Texts cpu_names = place_cpus(folder, findings, *this);
  const Texts thread_names = place_threads(folder, *this);
  const Texts& names = trace->labels.objects[TraceLevel::thread] =
      rows == Rows::cpus ? cpu_names : thread_names;
  if (names.size() > most_trace_objects)
    throw InputError("{} has {} rows; {} at most are read", folder.source, names.size(), most_trace_objects);
  const TraceLayout::Task task{.threads = static_cast<ObjectIndex>(names.size())};
  trace->layout.add_application({&task, 1});
  add_channels(folder, rules, findings, cpu_names, *this);
  add_type_aliases(trace->labels);
  trace->last_record_time = trace->declared_end;
  trace->records = TraceRecords(task.threads);
}

void TracePlan::select(const RecordSelection& selection) const {
  for (const auto& [type, shown] : channels) {
    if (selection.has_event_type(type)) trace->event_types.insert(type);
  }
}

}  // namespace headroom::ovni
