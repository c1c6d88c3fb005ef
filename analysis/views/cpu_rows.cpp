#include "analysis/views/cpu_rows.hpp"

namespace headroom::views {

const CpuFunction& cpu_function(std::string_view name) {
  using P = const Parameters&;
  // clang-format off
  static constexpr CpuFunction table[]{
    {"Active Thd",          ValueKind::same_as_input, [](double x, P) { return x; }},
    {"Active Thd Sign",     ValueKind::number,        [](double x, P) -> double { return x != 0; }},
    {"Active Thd Val",      ValueKind::same_as_input, [](double x, P p) { return p.if_listed(x); }},
    {"Active Thd Val Sign", ValueKind::number,        [](double x, P p) -> double { return p.lists(x); }},
  };
  // clang-format on
  return entry_named(table, name, "CPU function");
}

void add_cpu_marks(const ThreadInput& input, const Steps& steps, const std::vector<RecordMark>& triggers,
                   MarksByCpu& marks) {
  std::size_t step = 0;
  std::size_t triggers_passed = 0;
  const auto add = [&](const RecordMark& record, bool is_trigger) {
    if (record.cpu == 0) return;
    while (step + 1 < steps.size() && steps[step + 1].begin <= record.time) ++step;
    while (triggers_passed < triggers.size() && triggers[triggers_passed].time <= record.time)
      ++triggers_passed;
    const bool runs_here = triggers_passed > 0 && triggers[triggers_passed - 1].cpu == record.cpu;
    marks[record.cpu - 1].push_back(
        {record.time, runs_here ? steps[step].value : 0, input.thread, is_trigger});
  };
  auto trigger = triggers.begin();
  for (const RecordMark& record : state_and_event_marks(input.records(), input.filter)) {
    for (; trigger != triggers.end() && comes_before(*trigger, record); ++trigger) add(*trigger, true);
    const bool is_trigger = trigger != triggers.end() && !comes_before(record, *trigger);
    add(is_trigger ? *trigger++ : record, is_trigger);
  }
  for (; trigger != triggers.end(); ++trigger) add(*trigger, true);
}

Steps cpu_row(std::vector<CpuMark> marks, const Bound<CpuFunction>& function, double trace_end) {
  const auto place = [](const CpuMark& mark) { return std::pair(mark.time, mark.thread); };
  if (!std::ranges::is_sorted(marks, {}, place)) std::ranges::stable_sort(marks, {}, place);
  const auto value_of = [&](double value) { return function.function->value(value, function.parameters); };
  Steps steps{{0, value_of(0)}};
  ObjectIndex active = marks.empty() ? no_object : marks[0].thread;
  for (const CpuMark& mark : marks) {
    if (std::exchange(active, mark.thread) == mark.thread && !mark.is_trigger) continue;
    if (mark.time == 0) steps.clear();
    steps.push_back({mark.time, value_of(mark.value)});
  }
  steps.push_back({trace_end, value_of(0)});
  return steps;
}

}  // namespace headroom::views
