#include "analysis/views/statistics.hpp"

#include "analysis/views/function_table.hpp"

namespace headroom::views {
namespace {

double percent_of(double part, double whole) { return part * 100 / whole; }

double burst_deviation(const BurstSums& cell) {
  const double mean = cell.time / cell.count;
  return std::sqrt(std::abs(cell.squared_time / cell.count - mean * mean));
}

double message_count(const Traffic& traffic) { return static_cast<double>(traffic.count); }
double total_bytes(const Traffic& traffic) {
  return static_cast<double>(static_cast<std::int64_t>(traffic.bytes));
}
double mean_bytes(const Traffic& traffic) { return total_bytes(traffic) / message_count(traffic); }
double largest_message(const Traffic& traffic) { return static_cast<double>(traffic.largest); }
double smallest_message(const Traffic& traffic) { return static_cast<double>(traffic.smallest_non_zero); }

}  // namespace

const Statistic& statistic_named(std::string_view name) {
  using enum Statistic::Input;
  using enum Statistic::Unit;
  using C = const BurstSums&;
  using R = const RowSums&;
  // clang-format off
  static constexpr Statistic table[]{
    {"Time",                   lengths, [](C c, R r) { return r.to_control_unit(c.time); }},
    {"% Time",                 lengths, [](C c, R r) { return percent_of(c.time, r.time); }},
    {"% Time Not Zero",        lengths, [](C c, R r) { return percent_of(c.time_in_non_zero_control, r.time_in_non_zero_control); }},
    {"% Window Time",          lengths, [](C c, R r) { return percent_of(c.time, r.window_time); }},
    {"# Bursts",               lengths, [](C c, R) { return c.count; }},
    {"% # Bursts",             lengths, [](C c, R r) { return percent_of(c.count, r.count); }},
    {"Average Burst Time",     lengths, [](C c, R r) { return r.to_control_unit(c.time) / c.count; }},
    {"Stdev Burst Time",       lengths, [](C c, R) { return burst_deviation(c); }, nullptr, control_unit},
    {"Average value",          values,  [](C c, R) { return c.weighted_values / c.time; }},
    {"Average value != 0",     values,  [](C c, R) { return c.non_zero_time == 0 ? 0 : c.weighted_values / c.non_zero_time; }},
    {"Integral",               values,  [](C c, R) { return c.absolute_integral; }, nullptr, data_unit},
    {"Sum bursts",             values,  [](C c, R) { return c.values; }},
    {"Average per Burst",      values,  [](C c, R) { return c.values / c.count; }},
    {"# Bursts != 0",          values,  [](C c, R) { return c.non_zero_count; }},
    {"Average per Burst != 0", values,  [](C c, R) { return c.values / c.non_zero_count; }},
    {"Maximum",                values,  [](C c, R) { return c.highest; }},
    {"Minimum",                values,  [](C c, R) { return c.lowest_non_zero; }},

    {"#Sends",                 sent,     nullptr, message_count},
    {"#Receives",              received, nullptr, message_count},
    {"Bytes sent",             sent,     nullptr, total_bytes},
    {"Bytes received",         received, nullptr, total_bytes},
    {"Average bytes sent",     sent,     nullptr, mean_bytes},
    {"Average bytes received", received, nullptr, mean_bytes},
    {"Maximum bytes sent",     sent,     nullptr, largest_message},
    {"Maximum bytes received", received, nullptr, largest_message},
    {"Minimum bytes sent",     sent,     nullptr, smallest_message},
    {"Minimum bytes received", received, nullptr, smallest_message},
  };
  // clang-format on
  return entry_named(table, name, "statistic");
}

}  // namespace headroom::views
