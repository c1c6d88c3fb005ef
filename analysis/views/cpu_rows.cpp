#include "analysis/views/cpu_rows.hpp"

namespace headroom::views {
namespace {

CpuMark::Role role_of(const RecordMark& record, unsigned reads) {
  if (reads == ThreadFunction::states && record.is_state_end) return CpuMark::state_end;
  const unsigned kind = record.order == RecordOrder::event ? ThreadFunction::events : ThreadFunction::states;
  return record.passes && (reads & kind) != 0 ? CpuMark::trigger : CpuMark::bystander;
}

}  // namespace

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

void add_cpu_marks(const ThreadInput& input, const ThreadFunction& function, const Steps& steps,
                   const std::vector<RecordMark>& triggers, MarksByCpu& marks) {
  std::size_t step = 0;
  std::size_t triggers_passed = 0;
  const auto add = [&](const RecordMark& record, CpuMark::Role role) {
    if (record.cpu == 0) return;
    std::vector<CpuMark>& of_cpu = marks[record.cpu - 1];
    if (!of_cpu.empty() && of_cpu.back().time == record.time && of_cpu.back().thread == input.thread &&
        role == CpuMark::bystander) {
      return;
    }
    while (step + 1 < steps.size() && steps[step + 1].begin <= record.time) ++step;
    while (triggers_passed < triggers.size() && triggers[triggers_passed].time <= record.time)
      ++triggers_passed;
    const bool runs_here = triggers_passed > 0 && triggers[triggers_passed - 1].cpu == record.cpu;
    of_cpu.push_back({record.time, runs_here ? steps[step].value : 0, input.thread, role});
  };
  // States and events show for themselves whether they are triggers; messages are taken from the list.
  const unsigned reads = function.code.reads;
  auto message = reads == ThreadFunction::messages ? triggers.begin() : triggers.end();
  for (const RecordMark& record :
       state_and_event_marks(input.records(), input.filter, RecordSelection::everything())) {
    for (; message != triggers.end() && comes_before(*message, record); ++message)
      add(*message, CpuMark::trigger);
    add(record, role_of(record, reads));
  }
  for (; message != triggers.end(); ++message) add(*message, CpuMark::trigger);
}

Steps cpu_row(std::vector<CpuMark> marks, const Bound<CpuFunction>& function, double trace_end) {
  const auto place = [](const CpuMark& mark) { return std::pair(mark.time, mark.thread); };
  if (!std::ranges::is_sorted(marks, {}, place)) std::ranges::stable_sort(marks, {}, place);
  double next_begin = -1;
  for (CpuMark& mark : std::views::reverse(marks)) {
    if (mark.role == CpuMark::trigger) next_begin = mark.time;
    if (mark.role == CpuMark::state_end && mark.time == next_begin) mark.role = CpuMark::bystander;
  }
  const auto value_of = [&](double value) { return function.function->value(value, function.parameters); };
  Steps steps{{0, value_of(0)}};
  ObjectIndex active = marks.empty() ? no_object : marks[0].thread;
  for (const CpuMark& mark : marks) {
    if (std::exchange(active, mark.thread) == mark.thread && mark.role == CpuMark::bystander) continue;
    if (mark.time == 0) steps.clear();
    steps.push_back({mark.time, value_of(mark.value)});
  }
  steps.push_back({trace_end, value_of(0)});
  return steps;
}

}  // namespace headroom::views
