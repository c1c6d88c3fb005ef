#include "analysis/views/filter.hpp"

#include <cmath>
#include <set>

#include "analysis/views/function_table.hpp"

namespace headroom::views {
namespace {

FilterTest::Kind filter_kind(std::string_view name) {
  using enum FilterTest::Kind;
  struct Entry {
    std::string_view name;
    FilterTest::Kind kind;
  };
  static constexpr Entry kinds[]{{"All", all}, {"None", none}, {"=", equal},      {"!=", unequal},
                                 {">", above}, {"<", below},   {"[x,y]", between}};
  return entry_named(kinds, name, "filter function").kind;
}

/// `*` stands for any text.
bool matches_pattern(std::string_view text, std::string_view pattern) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return text == pattern;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != std::string_view::npos;
       pattern.remove_prefix(star + 1)) {
    const std::size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
  }
  return text.ends_with(pattern);
}

std::set<double> types_labelled(const TraceLabels& labels, const std::string& pattern) {
  for (const auto& [start, type] : labels.type_aliases) {
    if (pattern.starts_with(start)) return {static_cast<double>(type)};
  }
  std::set<double> types;
  for (const auto& [number, type] : labels.types) {
    if (!matches_pattern(type.label, pattern)) continue;
    // Without a wildcard a label stands for one type: the highest that has it.
    if (pattern.find('*') == std::string::npos) types.clear();
    types.insert(number);
  }
  return types;
}

std::set<double> values_labelled(const TraceLabels& labels, const std::string& wanted) {
  std::set<double> values;
  for (const TraceLabels::ByValue& list : labels.value_lists) {
    for (const auto& [value, label] : list) {
      if (label == wanted) values.insert(static_cast<double>(value));
    }
  }
  return values;
}

Reals operands_by_label(const FilterChoice& choice, const TraceLabels& labels, auto numbers_labelled) {
  if (choice.labels.empty()) return choice.operands;
  if (choice.labels.size() != choice.operands.size()) {
    throw InputError("a filter has {} numbers but {} labels", choice.operands.size(), choice.labels.size());
  }
  Reals operands;
  for (std::size_t index = 0; index < choice.labels.size(); ++index) {
    const std::string& label = choice.labels[index];
    std::set<double> found =
        label.empty() || label == "Unknown" ? std::set<double>{} : numbers_labelled(labels, label);
    if (found.empty()) found.insert(choice.operands[index]);
    operands.insert(operands.end(), found.begin(), found.end());
  }
  return operands;
}

RecordSelection types_passing(const FilterTest& test) {
  using enum FilterTest::Kind;
  RecordSelection selection;
  const auto add = [&](double low, double high) {
    low = std::max(std::ceil(low), 0.0);
    high = std::min<double>(std::floor(high), UINT32_MAX);
    if (low <= high)
      selection.event_types.emplace_back(static_cast<EventType>(low), static_cast<EventType>(high));
  };
  const Reals& operands = test.operands();
  if (test.kind() == all || test.kind() == unequal) add(0, HUGE_VAL);
  if (operands.empty()) return selection;
  if (test.kind() == above) add(std::floor(std::ranges::max(operands)) + 1, HUGE_VAL);
  if (test.kind() == below) add(0, std::ceil(std::ranges::min(operands)) - 1);
  if (test.kind() == between) add(operands[0], operands.size() > 1 ? operands[1] : HUGE_VAL);
  if (test.kind() == equal) {
    for (const double type : operands) add(type, type);
  }
  return selection;
}

}  // namespace

FilterTest::FilterTest(const FilterChoice& choice, Reals operands)
    : kind_(filter_kind(choice.name)), operands_(std::move(operands)) {}

bool FilterTest::passes_operands(double value) const {
  if (operands_.empty()) return false;
  switch (kind_) {
    case Kind::equal:
    case Kind::unequal:
      return (std::ranges::find(operands_, value) != operands_.end()) == (kind_ == Kind::equal);
    case Kind::above:
      return value > std::ranges::max(operands_);
    case Kind::below:
      return value < std::ranges::min(operands_);
    case Kind::between:
      return operands_[0] <= value && (operands_.size() < 2 || value <= operands_[1]);
    default:
      return false;
  }
}

RecordFilter::RecordFilter(const ViewWindow& window, const TraceHeader& trace)
    : choices_(window.filter),
      level_(window.level.value_or(TraceLevel::thread)),
      scale_(trace.unit, window.unit),
      type_(choices_.event_type, operands_by_label(choices_.event_type, trace.labels, types_labelled)),
      value_(choices_.event_value, operands_by_label(choices_.event_value, trace.labels, values_labelled)),
      sender_(choices_.sender),
      receiver_(choices_.receiver),
      tag_(choices_.tag),
      size_(choices_.size),
      bandwidth_(choices_.bandwidth) {
  const bool type_must_pass = choices_.needs_type_and_value || value_.operands().empty();
  event_selection_ = types_passing(type_must_pass ? type_ : FilterTest(FilterChoice{}));
  for (const auto& [number, type] : trace.labels.types) {
    if (type.precision != 0 && event_selection_.has_event_type(number)) {
      value_factors_[number] = std::pow(10.0, -type.precision);
    }
  }
}

double RecordFilter::value_of(const EventRecord& event) const {
  const auto factor = value_factors_.find(event.type);
  return static_cast<double>(event.value) * (factor == value_factors_.end() ? 1 : factor->second);
}

bool RecordFilter::passes(const EventRecord& event) const {
  const bool type_passes = type_.passes(event.type);
  if (value_.operands().empty() || type_passes != choices_.needs_type_and_value) return type_passes;
  return value_.passes(value_of(event));
}

MessagePoints RecordFilter::passing_points(const MessageRecord& message, const TraceLayout& layout) const {
  MessagePoints points = 0;
  if (keeps_logical())
    points |= logical_send | logical_receive | remote_logical_send | remote_logical_receive;
  if (keeps_physical()) points |= physical_send | remote_physical_send;
  if (keeps_physical() || (keeps_logical() && !message.is_late()))
    points |= physical_receive | remote_physical_receive;
  return passes_message(message, layout) ? points : 0;
}

bool RecordFilter::passes_message(const MessageRecord& message, const TraceLayout& layout) const {
  if (!choices_.keeps_within_nodes || !choices_.keeps_between_nodes) {
    const bool is_within = object_at(message.send, TraceLevel::node, layout) ==
                           object_at(message.receive, TraceLevel::node, layout);
    if (!(is_within ? choices_.keeps_within_nodes : choices_.keeps_between_nodes)) return false;
  }
  const auto end_passes = [&](const FilterTest& test, const MessageRecord::End& end) {
    return test.kind() == FilterTest::Kind::all || test.passes(object_at(end, level_, layout) + 1);
  };
  // With "or", a first test that passes settles the matter, and the later pairs are not asked.
  const bool sender_passes = end_passes(sender_, message.send);
  if (sender_passes != choices_.needs_sender_and_receiver) return sender_passes;
  if (!end_passes(receiver_, message.receive)) return false;
  const bool tag_passes = tag_.passes(static_cast<double>(message.tag));
  if (tag_passes != choices_.needs_tag_and_size) return tag_passes;
  const auto bytes = static_cast<double>(message.bytes);
  return size_.passes(bytes) && bandwidth_.passes(bytes / transfer_time(message));
}

double RecordFilter::transfer_time(const MessageRecord& message) const {
  const bool waits_for_receiver = keeps_logical() && message.is_late();
  const TraceTime begin =
      keeps_physical() && !waits_for_receiver ? message.send.physical : message.send.logical;
  return scale_(
      static_cast<double>((waits_for_receiver ? message.receive.logical : message.receive.physical) - begin));
}

ObjectIndex object_at(const MessageRecord::End& end, TraceLevel level, const TraceLayout& layout) {
  if (!is_resource_level(level)) return layout.containing(TraceLevel::thread, end.thread, level);
  return end.cpu == 0 ? no_object : layout.containing(TraceLevel::cpu, end.cpu - 1, level);
}

}  // namespace headroom::views
