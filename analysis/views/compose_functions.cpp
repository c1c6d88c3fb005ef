#include "analysis/views/compose_functions.hpp"

#include <cmath>
#include <numbers>

namespace headroom::views {
namespace {

using ApplyCompose = decltype(ComposeFunction::apply);

/// Each value on its own.
template <class Value>
constexpr ApplyCompose of_value(Value) {
  return [](Steps& steps, const Parameters& parameters, TimeScale) {
    for (Step& step : steps) step.value = Value{}(step.value, parameters);
  };
}

/// Each value with what the row's earlier values left in a `Memory`.
template <class Memory, class Value>
constexpr ApplyCompose with_memory(Value) {
  return [](Steps& steps, const Parameters& parameters, TimeScale) {
    Memory memory{};
    for (Step& step : steps) step.value = static_cast<double>(Value{}(step.value, memory, parameters));
  };
}

/// In the window's unit.
struct StepTimes {
  double begin, end, length;
};

template <class Value>
constexpr ApplyCompose of_times(Value) {
  return [](Steps& steps, const Parameters&, TimeScale scale) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
      Step& step = steps[index];
      const double end = steps[std::min(index + 1, steps.size() - 1)].begin;
      step.value = Value{}(step.value, StepTimes{scale(step.begin), scale(end), scale(end - step.begin)});
    }
  };
}

/// The first list holds the maxima, and the second the minima.
bool is_in_a_range(double value, const Parameters& ranges, bool includes_maximum) {
  for (std::size_t index = 0; index < std::min(ranges.list.size(), ranges.second_list.size()); ++index) {
    const double maximum = ranges.list[index];
    if (ranges.second_list[index] <= value && (includes_maximum ? value <= maximum : value < maximum))
      return true;
  }
  return false;
}

double translated(double value, const Reals& from_to_pairs) {
  for (std::size_t from = 0; from + 1 < from_to_pairs.size(); from += 2) {
    if (from_to_pairs[from] == value) return from_to_pairs[from + 1];
  }
  return value;
}

double remainder_of(double value, double divisor) { return std::fmod(value, divisor == 0 ? 1 : divisor); }
double finite_or_zero(double value) { return std::isfinite(value) ? value : 0; }

/// A value pushes, and 0 pops. Returns the top.
double update_stack(Reals& stack, double value) {
  if (value != 0) {
    stack.push_back(value);
  } else if (!stack.empty()) {
    stack.pop_back();
  }
  return stack.empty() ? 0 : stack.back();
}

double nesting_depth(Reals& stack, double value) {
  update_stack(stack, value);
  return static_cast<double>(stack.size());
}

/// The place of `value` among the `capacity` most recently used, from 1, or else one more; it then moves to
/// the front.
double recency(Reals& recent, double value, double capacity) {
  if (value == 0) return 0;
  const auto found = std::ranges::find(recent, value);
  const double place = found == recent.end() ? capacity + 1 : static_cast<double>(found - recent.begin() + 1);
  if (found != recent.end()) recent.erase(found);
  recent.insert(recent.begin(), value);
  if (static_cast<double>(recent.size()) > capacity) recent.pop_back();
  return place;
}

void join_equal_steps(Steps& steps, const Parameters&, TimeScale) {
  const Step last = steps.back();
  steps.erase(std::ranges::unique(steps, {}, &Step::value).begin(), steps.end());
  if (steps.back().begin < last.begin) steps.push_back(last);
}

/// Cuts off a run of non-zero steps when it has lasted for the parameter, in the trace's unit.
void apply_timer(Steps& steps, const Parameters& parameters, TimeScale) {
  const double limit = std::max(parameters.first, 0.0);
  Steps cut;
  double run_begin = 0;
  double run_length = 0;
  for (std::size_t index = 0; index + 1 < steps.size(); ++index) {
    const Step& step = cut.emplace_back(steps[index]);
    if (run_length == 0) run_begin = step.begin;
    run_length = step.value == 0 ? 0 : run_length + (steps[index + 1].begin - step.begin);
    if (run_length > limit) cut.push_back({run_begin + limit, 0});
    if (run_length >= limit) run_length = 0;
  }
  cut.push_back(steps.back());
  steps = std::move(cut);
}

}  // namespace

const ComposeFunction& compose_function(std::string_view name) {
  using P = const Parameters&;
  using T = const StepTimes&;
  constexpr ValueKind same = ValueKind::same_as_input;
  constexpr ValueKind number = ValueKind::number;
  constexpr ValueKind time = ValueKind::time;
  // clang-format off
  static constexpr ComposeFunction table[]{
    {"As Is",           same,   nullptr},
    {"Sign",            number, of_value([](double x, P) { return x != 0; })},
    {"1-Sign",          number, of_value([](double x, P) { return x == 0; })},
    {"Abs",             same,   of_value([](double x, P) { return std::abs(x); })},
    {"Add",             number, of_value([](double x, P p) { return x + p.first; }), {0}},
    {"Subs",            number, of_value([](double x, P p) { return x - p.first; }), {0}},
    {"Prod",            number, of_value([](double x, P p) { return x * p.first; }), {0}},
    {"Complement",      number, of_value([](double x, P p) { return p.first - x; }), {0}},
    {"Div",             number, of_value([](double x, P p) { return p.first != 0 ? x / p.first : std::fmod(x, 1); })},
    {"Inverse Div",     number, of_value([](double x, P p) { return x != 0 ? p.first / x : 0; })},
    {"Mod",             number, of_value([](double x, P p) { return remainder_of(x, p.first); })},
    {"Mod+1",           number, of_value([](double x, P p) { return remainder_of(x, p.first) + 1; })},
    {"Floor",           same,   of_value([](double x, P) { return std::floor(x); })},
    {"Ceil",            same,   of_value([](double x, P) { return std::ceil(x); })},
    {"Round",           same,   of_value([](double x, P) { return std::rint(x); })},
    {"Select Range",    same,   of_value([](double x, P p) { return is_in_a_range(x, p, true) ? x : 0; })},
    {"Select Range [)", same,   of_value([](double x, P p) { return is_in_a_range(x, p, false) ? x : 0; })},
    {"Is In Range",     number, of_value([](double x, P p) { return is_in_a_range(x, p, true); })},
    {"Is In Range [)",  number, of_value([](double x, P p) { return is_in_a_range(x, p, false); })},
    {"Is Equal",        same,   of_value([](double x, P p) { return p.if_listed(x); })},
    {"Is Equal (Sign)", number, of_value([](double x, P p) { return p.lists(x); })},
    {"Translate",       same,   of_value([](double x, P p) { return translated(x, p.list); })},
    {"sin",             number, of_value([](double x, P) { return std::sin(x); })},
    {"cos",             number, of_value([](double x, P) { return std::cos(x); })},
    {"arc tan",         number, of_value([](double x, P) { return std::atan(x); })},
    {"sqrt (abs)",      number, of_value([](double x, P) { return std::sqrt(std::abs(x)); })},
    {"log N",           number, of_value([](double x, P p) { return x > 0 ? std::max(0.0, std::log(x) / std::log(p.first)) : 0; }), {std::numbers::e}},
    {"exp",             number, of_value([](double x, P p) { return finite_or_zero(std::pow(p.first, x)); }), {std::numbers::e}},

    {"Stacked Val",     same,   with_memory<Reals>([](double x, Reals& stack, P) { return update_stack(stack, x); })},
    {"In Stacked Val",  number, with_memory<Reals>([](double x, Reals& stack, P p) { return update_stack(stack, x) == p.first ? p.first : 0; })},
    {"Nesting level",   number, with_memory<Reals>([](double x, Reals& stack, P) { return nesting_depth(stack, x); })},
    {"LRU Depth",       number, with_memory<Reals>([](double x, Reals& recent, P p) { return recency(recent, x, p.first); }), {256}},
    {"Enumerate",       number, with_memory<double>([](double x, double& count, P) { return count += x != 0; })},
    {"Accumulate",      number, with_memory<double>([](double x, double& sum, P) { return sum += x; })},
    {"Delta",           number, with_memory<double>([](double x, double& last, P) { return x - std::exchange(last, x); })},

    {"Burst Time",      time,   of_times([](double, T t) { return t.length; })},
    {"Begin Time",      time,   of_times([](double, T t) { return t.begin; })},
    {"End Time",        time,   of_times([](double, T t) { return t.end; })},
    {"Divide by Burst Time", number, of_times([](double x, T t) { return t.length != 0 ? x / t.length : 0; })},
    {"Join Bursts",     same,   join_equal_steps},
    {"Timer",           same,   apply_timer},
  };
  // clang-format on
  return entry_named(table, name, "compose function");
}

}  // namespace headroom::views
