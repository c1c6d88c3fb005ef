#include "analysis/views/missing_events.hpp"

#include <fmt/format.h>

#include <set>

namespace headroom::views {
namespace {

/// Whether a window asks for certain event types, and the trace has none of them.
bool lacks_its_events(const Stage::FromRecords& source, const Trace& trace) {
  const FilterTest& test = source.filter.type_test();
  const bool names_types = test.kind() != FilterTest::Kind::all && test.kind() != FilterTest::Kind::none;
  return source.function->is_driven_by_events() && names_types && !test.operands().empty() &&
         std::ranges::none_of(trace.event_types, [&](EventType type) {
           return source.filter.event_selection().has_event_type(type);
         });
}

void add_type_names(const RecordSelection& selection, const TraceLabels& labels,
                    std::set<std::string>& names) {
  for (const auto& [first, last] : selection.event_types) {
    const auto known = labels.types.find(first);
    names.insert(first != last                 ? fmt::format("{} to {}", first, last)
                 : known == labels.types.end() ? std::to_string(first)
                                               : fmt::format("{} ({})", first, known->second.label));
  }
}

bool composes_keep_zero(const Stage& stage) {
  Steps zeros{{0, 0}, {1, 0}};
  for (const auto& compose : stage.composes) compose.function->apply(zeros, compose.parameters, stage.scale);
  return std::ranges::all_of(zeros, [](const Step& step) { return step.value == 0; });
}

/// Tries the operation with 0 for each blank operand, and values of both signs for the other.
bool operation_keeps_zero(const DerivedFunction& function, bool is_first_blank, bool is_second_blank) {
  const Steps zeros{{0, 0}, {2, 0}};
  const Steps values{{0, 1}, {1, -1}, {2, 0}};
  const Steps result =
      function.combine({is_first_blank ? zeros : values, 1}, {is_second_blank ? zeros : values, 1});
  return std::ranges::all_of(result, [](const Step& step) { return step.value == 0; });
}

bool result_is_blank(const ViewPlan& plan, const std::vector<bool>& is_blank) {
  const ViewHistogram* histogram = plan.histogram();
  if (!histogram) return is_blank[plan.window().stage];
  if (plan.statistic()->counts_messages()) return false;
  const auto drops_all = [&](const PlannedWindow* window, const HistogramAxis& axis) {
    return window && is_blank[window->stage] && !axis.is_automatic && (axis.minimum > 0 || axis.maximum < 0);
  };
  return drops_all(&plan.window(), histogram->columns) || drops_all(plan.plane_window(), histogram->planes) ||
         (plan.statistic()->input == Statistic::values && is_blank[plan.data_window()->stage]);
}

}  // namespace

MissingEvents missing_events(const ViewPlan& plan, const Trace& trace) {
  std::set<std::string> names;
  bool has_records = plan.statistic() && plan.statistic()->counts_messages();
  std::vector<bool> is_blank;  // by stage: 0 throughout, for want of events
  for (const Stage& stage : plan.stages()) {
    bool blank = false;
    if (const auto* source = std::get_if<Stage::FromRecords>(&stage.source)) {
      blank = lacks_its_events(*source, trace);
      has_records |= !blank;
      if (blank) add_type_names(source->filter.event_selection(), trace.labels, names);
    } else if (const auto* operands = std::get_if<Stage::FromOperands>(&stage.source)) {
      const bool first = is_blank[stage.inputs[0]];
      const bool second = is_blank[stage.inputs[1]];
      blank = (first || second) && operation_keeps_zero(*operands->function, first, second);
    } else {
      const auto* cpu = std::get_if<Stage::FromThreads>(&stage.source);
      blank = is_blank[stage.inputs[0]] && (!cpu || cpu->function->value(0, cpu->parameters) == 0);
    }
    is_blank.push_back(blank && composes_keep_zero(stage));
  }
  return {fmt::format("{}", fmt::join(names, ", ")), !has_records || result_is_blank(plan, is_blank)};
}

}  // namespace headroom::views
