#include "analysis/views/value_labels.hpp"

#include <cmath>

namespace headroom::views {

std::string grouped_number(double value, int decimals) {
  std::string text = fmt::format("{:.{}f}", value, decimals);
  const std::size_t first_digit = text.starts_with('-') ? 1 : 0;
  for (std::size_t at = std::min(text.find('.'), text.size()); at > first_digit + 3;)
    text.insert(at -= 3, 1, ',');
  return text;
}

ValueLabels::ValueLabels(const ViewPlan& plan, const PlannedWindow& window, const Trace& trace)
    : window_(window), trace_(trace) {
  const FilterTest& test = plan.filter_of(window).type_test();
  std::ranges::copy_if(trace.event_types, std::back_inserter(types_),
                       [&](EventType type) { return !test.operands().empty() && test.passes(type); });
  if (!types_.empty()) return;
  for (const auto& [type, labels] : trace.labels.types) types_.push_back(type);
}

std::string ValueLabels::operator()(double value) const {
  constexpr std::array bandwidth_units{"GB/sec",    "MB/sec",     "KB/sec",   "bytes/sec",
                                       "bytes/min", "bytes/hour", "bytes/day"};
  const TimeUnit unit = window_.definition.unit;
  std::string number = grouped_number(value, value == std::trunc(value) ? 0 : 2);
  const auto whole = static_cast<std::int64_t>(std::abs(value) < 9e18 ? value : -9e18);
  switch (window_.kind) {
    case ValueKind::state: {
      const auto found = trace_.labels.states.find(whole);
      return found != trace_.labels.states.end() ? found->second : "Unknown state " + number;
    }
    case ValueKind::event_type: {
      const auto found = trace_.labels.types.find(static_cast<EventType>(whole));
      return found != trace_.labels.types.end() && found->first == whole ? found->second.label
                                                                         : "type " + number;
    }
    case ValueKind::event_value: {
      const std::string* label = event_value_label(whole);
      return label ? *label : "value " + number;
    }
    case ValueKind::time:
      return fmt::format("{} {}", grouped_number(value, unit == TimeUnit::nanoseconds ? 0 : 2),
                         unit_symbol(unit));
    case ValueKind::bytes:
      return number + " bytes";
    case ValueKind::bandwidth:
      return number + " " + bandwidth_units[static_cast<std::size_t>(unit)];
    case ValueKind::partner:
      return object_label(window_.level, value);
    case ValueKind::application:
      return object_label(TraceLevel::application, value);
    case ValueKind::task:
      return object_label(TraceLevel::task, value);
    case ValueKind::thread:
      return object_label(TraceLevel::thread, value);
    case ValueKind::node:
      return object_label(TraceLevel::node, value);
    case ValueKind::cpu:
      return object_label(TraceLevel::cpu, value);
    default:
      return number;
  }
}

const std::string* ValueLabels::event_value_label(std::int64_t value) const {
  for (const EventType type : types_) {
    if (const std::string* label = trace_.labels.value_label(type, value)) return label;
  }
  return nullptr;
}

std::string ValueLabels::object_label(TraceLevel level, double number) const {
  if (number >= 1 && number <= trace_.layout.count(level)) {
    return trace_.object_label(level, static_cast<ObjectIndex>(number) - 1);
  }
  if (number == 0 && (level == TraceLevel::cpu || level == TraceLevel::node)) {
    return level == TraceLevel::cpu ? "CPU 0" : "NODE 0";
  }
  // Paraver's object numbers have 16 bits, and the one before the first wraps round.
  if (number == 0 && trace_.layout.count(level) <= UINT16_MAX) number = UINT16_MAX + 1;
  return fmt::format("Not valid {}: {:.0f}",
                     level == TraceLevel::application ? "application" : level_name(level), number);
}

}  // namespace headroom::views
