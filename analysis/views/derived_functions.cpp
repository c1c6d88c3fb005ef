#include "analysis/views/derived_functions.hpp"

#include <cmath>

namespace headroom::views {
namespace {

using CombineRows = decltype(DerivedFunction::combine);

/// Paraver divides by the inverse of a small factor, so that 0.001 gives thousandths exactly.
double times_factor(double value, double factor) {
  return std::abs(factor) < 1 ? value / (1 / factor) : value * factor;
}

/// A step ends where either operand's does. `value(x, y, the begin of x's step)` may keep state.
Steps combine_steps(DerivedOperand first, DerivedOperand second, auto value) {
  const double trace_end = first.steps.back().begin;
  Steps combined;
  combined.reserve(std::max(first.steps.size(), second.steps.size()));
  const Step* x = first.steps.data();
  const Step* y = second.steps.data();
  for (double time = 0;;) {
    combined.push_back(
        {time, value(times_factor(x->value, first.factor), times_factor(y->value, second.factor), x->begin)});
    if (time == trace_end) return combined;
    time = std::min(x[1].begin, y[1].begin);
    x += x[1].begin == time ? 1 : 0;
    y += y[1].begin == time ? 1 : 0;
  }
}

template <class Value>
constexpr CombineRows of_pair(Value) {
  return [](DerivedOperand first, DerivedOperand second) {
    return combine_steps(first, second, [](double x, double y, double) -> double { return Value{}(x, y); });
  };
}

/// x, but 0 from where y drops to the end of x's step.
Steps clear_by(DerivedOperand first, DerivedOperand second) {
  return combine_steps(first, second,
                       [last_y = 0.0, cleared = 0.0](double x, double y, double x_begin) mutable {
                         const bool drops = y < std::exchange(last_y, y);
                         if (drops) cleared = x_begin;
                         return drops || (cleared == x_begin && x_begin != 0) ? 0 : x;
                       });
}

/// Counts x's non-zero steps, and starts again where y drops.
Steps enumerate_by(DerivedOperand first, DerivedOperand second) {
  return combine_steps(
      first, second,
      [last_y = 0.0, last_begin = 0.0, count = 0.0](double x, double y, double x_begin) mutable {
        const bool counts = last_begin == 0 || (x_begin != last_begin && x != 0);
        last_begin = x_begin;
        return count = y < std::exchange(last_y, y) ? 0 : count + (counts ? 1 : 0);
      });
}

/// Of the first operand's steps, unclipped, that overlap one step of the second.
struct GatheredSteps {
  double sum = 0;
  double highest = 0;
  double integral = 0;
  double length = 0;

  void add(double value, double step_length) {
    sum += value;
    highest = std::max(highest, value);
    integral += value * step_length;
    length += step_length;
  }
};

template <class Value>
constexpr CombineRows of_gathered(Value) {
  return [](DerivedOperand data, DerivedOperand control) {
    const double trace_end = control.steps.back().begin;
    Steps combined;
    const Step* x = data.steps.data();
    for (const Step* step = control.steps.data(); step->begin < trace_end; ++step) {
      while (x[1].begin <= step->begin) ++x;
      GatheredSteps gathered;
      for (;; ++x) {
        gathered.add(x->value * data.factor, x[1].begin - x->begin);
        if (x[1].begin >= step[1].begin) break;
      }
      combined.push_back({step->begin, Value{}(gathered)});
    }
    combined.push_back({trace_end, 0});
    return combined;
  };
}

}  // namespace

const DerivedFunction& derived_function(std::string_view name) {
  using enum DerivedFunction::Order;
  using G = const GatheredSteps&;
  constexpr ValueKind same = ValueKind::same_as_input;
  constexpr ValueKind number = ValueKind::number;
  // clang-format off
  static constexpr DerivedFunction table[]{
    {"add",                   same,   swaps_harmlessly, of_pair([](double x, double y) { return x + y; })},
    {"substract",             same,   swaps,            of_pair([](double x, double y) { return x - y; })},
    {"product",               same,   swaps_harmlessly, of_pair([](double x, double y) { return x * y; })},
    {"divide",                same,   swaps,            of_pair([](double x, double y) { return y != 0 ? x / y : 0; })},
    {"maximum",               same,   swaps_harmlessly, of_pair([](double x, double y) { return x > y ? x : y; })},
    {"minimum",               same,   swaps_harmlessly, of_pair([](double x, double y) { return x < y ? x : y; })},
    {"different",             same,   swaps_harmlessly, of_pair([](double x, double y) { return x != y; })},
    {"controlled: clear by",  same,   swaps,            clear_by},
    {"controlled: enumerate", number, swaps,            enumerate_by},
    {"controlled: add",       same,   keeps_order,      of_gathered([](G g) { return g.sum; })},
    {"controlled: maximum",   same,   keeps_order,      of_gathered([](G g) { return g.highest; })},
    {"controlled: average",   number, keeps_order,      of_gathered([](G g) { return g.integral / g.length; })},
  };
  // clang-format on
  return entry_named(table, name, "operation");
}

Steps shifted(const Steps& steps, int shift) {
  Steps result = steps;
  const std::ptrdiff_t count = std::ssize(steps);
  for (std::ptrdiff_t index = 0; index < count; ++index) {
    const std::ptrdiff_t source = std::min(index + shift, count - 1);
    result[index].value = source < 0 ? 0 : steps[source].value;
  }
  return result;
}

}  // namespace headroom::views
