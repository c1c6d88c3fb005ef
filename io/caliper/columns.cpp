#include "io/caliper/columns.hpp"

#include <algorithm>
#include <array>

#include "analysis/base/text.hpp"

namespace headroom::caliper {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// A sampling profile scales its counts to seconds.
Column::Subject subject_of(const Column& column) {
  const std::string& base = column.base;
  if (base.ends_with(".activity.duration")) return Column::Subject::gpu_time;
  const bool is_time =
      is_one_of(base, {"time.duration", "time.duration.ns", "time.inclusive.duration",
                       "time.inclusive.duration.ns", "cupti.host.duration", "report.t", "scount"}) ||
      (base == "count" && column.is_scaled);
  return is_time ? Column::Subject::time : Column::Subject::count;
}

CallPathProfile::Quantity counted_quantity(std::string_view base) {
  using enum CallPathProfile::Quantity;
  return is_one_of(base, {"region.count", "rc.count"}) ? visits
         : base == "mpi.send.size"                     ? sent_bytes
         : base == "mpi.recv.size"                     ? received_bytes
         : base == "io.bytes.read"                     ? read_bytes
         : base == "io.bytes.written"                  ? written_bytes
                                                       : other;
}

}  // namespace

double Column::seconds_per_value(bool has_old_timer) const {
  constexpr std::pair<std::string_view, double> units[] = {{"sec", 1},     {"s", 1},       {"msec", 1e-3},
                                                           {"ms", 1e-3},   {"usec", 1e-6}, {"us", 1e-6},
                                                           {"nsec", 1e-9}, {"ns", 1e-9}};
  for (const auto& [known, seconds] : units) {
    if (unit == known) return seconds;
  }
  if (is_scaled) return 1;
  if (base.ends_with(".ns") || subject == Subject::gpu_time || base.starts_with("cupti.")) return 1e-9;
  return has_old_timer ? 1e-6 : 1;
}

std::optional<Column> column_of(const std::string& name, const std::string& alias, const std::string& unit) {
  Texts steps = split(name, '#');
  if (steps.empty()) return std::nullopt;
  Column column{.name = name, .base = steps.back(), .operand = name.substr(name.find('#') + 1), .unit = unit};
  steps.pop_back();
  const bool is_raw = steps.empty();
  constexpr std::array<std::string_view, 4> statistics{"sum", "min", "max", "avg"};
  if (const auto statistic =
          is_raw ? std::nullopt : enum_named<Column::Statistic>(statistics, steps.front())) {
    column.statistic = *statistic;
    steps.erase(steps.begin());
  }
  column.is_inclusive = column.base.starts_with("time.inclusive.");
  for (const std::string& step : steps) {
    if (!is_one_of(step, {"sum", "inclusive", "scale", "iscale"})) return std::nullopt;
    column.is_inclusive = column.is_inclusive || step.starts_with('i');
    column.is_scaled = column.is_scaled || step.ends_with("scale");
  }
  column.subject = subject_of(column);
  column.quantity = counted_quantity(column.base);
  const bool is_hardware_event = column.base.starts_with("papi.");
  column.label = is_hardware_event ? column.base.substr(5) : alias.empty() ? column.base : alias;
  if (column.subject != Column::Subject::count) return column;
  const bool is_known = is_hardware_event || column.quantity != CallPathProfile::Quantity::other;
  const bool is_bookkeeping =
      column.base == "count" || column.base.ends_with(".slot") || contains(column.base, "/");
  if (column.statistic != Column::Statistic::sum || is_bookkeeping || (is_raw && !is_known))
    return std::nullopt;
  return column;
}

}  // namespace headroom::caliper
