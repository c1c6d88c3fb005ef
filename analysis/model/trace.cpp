#include "analysis/model/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "analysis/base/error.hpp"

namespace headroom {
namespace {

double nanoseconds_in(TimeUnit unit) {
  constexpr std::array lengths{1.0, 1e3, 1e6, 1e9, 60e9, 3600e9, 86400e9};
  return lengths[static_cast<std::size_t>(unit)];
}

}  // namespace

std::string_view unit_symbol(TimeUnit unit) {
  constexpr std::array symbols{"ns", "us", "ms", "s", "m", "h", "d"};
  return symbols[static_cast<std::size_t>(unit)];
}

TimeScale::TimeScale(TimeUnit from, TimeUnit to)
    : factor_(nanoseconds_in(std::max(from, to)) / nanoseconds_in(std::min(from, to))), divides_(from < to) {}

TimeScale::TimeScale(double ticks_per_s, TimeUnit to)
    : factor_(ticks_per_s * (nanoseconds_in(to) / 1e9)), divides_(true) {}

const std::string* TraceLabels::value_label(EventType type, std::int64_t value) const {
  const auto known = types.find(type);
  if (known == types.end()) return nullptr;
  const ByValue& values = value_lists[known->second.values];
  const auto found = values.find(value);
  return found == values.end() ? nullptr : &found->second;
}

std::string TraceHeader::object_path(TraceLevel level, ObjectIndex object) const {
  if (level == TraceLevel::workload || level == TraceLevel::system) return "";
  if (level == TraceLevel::application || level == TraceLevel::node) return std::to_string(object + 1);
  const TraceLevel above = level_above(level);
  const ObjectIndex parent = layout.containing(level, object, above);
  return fmt::format("{}.{}", object_path(above, parent),
                     object - layout.within(above, parent, level)[0] + 1);
}

std::string TraceHeader::object_label(TraceLevel level, ObjectIndex object) const {
  const Texts& names = labels.objects[level];
  if (object < names.size() && !names[object].empty()) return names[object];
  std::string label(level_name(level));
  for (char& letter : label) letter = static_cast<char>(std::toupper(letter));
  const std::string path = object_path(level, object);
  return path.empty() ? label : label + " " + path;
}

void check_sums_fit(const Trace& trace) {
  const ObjectIndex threads = trace.layout.count(TraceLevel::thread);
  if (trace.end() <= (TraceTime{1} << 62) / std::max<ObjectIndex>(threads, 1)) return;
  throw InputError(
      "{}: its length of {} times its {} threads passes the limit of 2^62; is a time in it damaged?",
      trace.source, trace.end(), threads);
}

}  // namespace headroom
