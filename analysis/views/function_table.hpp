#pragma once

#include <algorithm>
#include <cctype>
#include <span>
#include <string_view>

#include "analysis/base/error.hpp"
#include "analysis/views/view.hpp"

// What the tables of thread, compose, level and derived functions share.

namespace headroom::views {

/// What a function's values stand for, which decides their labels.
enum class ValueKind {
  same_as_input,
  number,
  state,
  event_type,
  event_value,
  time,
  bytes,
  bandwidth,
  partner,  ///< an object of the window's level, from 1; so too the following, of their own
  application,
  task,
  thread,
  node,
  cpu,
};

/// A function's parameters: one or two lists of numbers.
struct Parameters {
  /// `defaults` stand for the lists that `choice` lacks.
  Parameters(const FunctionChoice& choice, std::array<double, 2> defaults)
      : list(choice.parameters.empty() ? Reals{defaults[0]} : choice.parameters[0]),
        second_list(choice.parameters.size() < 2 ? Reals{defaults[1]} : choice.parameters[1]),
        first(list.empty() ? defaults[0] : list[0]),
        second(second_list.empty() ? defaults[1] : second_list[0]) {}

  bool lists(double value) const { return std::ranges::find(list, value) != list.end(); }
  double if_listed(double value) const { return lists(value) ? value : 0; }

  Reals list;
  Reals second_list;
  double first;   ///< of `list`
  double second;  ///< of `second_list`
};

/// An entry of a table, with the parameters that a window gives it.
template <class Function>
struct Bound {
  Bound(const Function& entry, const FunctionChoice& choice)
      : function(&entry), parameters(choice, entry.defaults) {}

  const Function* function;
  Parameters parameters;
};

inline bool is_same_name(std::string_view left, std::string_view right) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return std::ranges::equal(left, right, {}, lower, lower);
}

/// The entry of that name, in any letter case. `what` says what the table holds.
template <class Table>
const auto& entry_named(const Table& table, std::string_view name, std::string_view what) {
  for (const auto& entry : table) {
    if (is_same_name(entry.name, name)) return entry;
  }
  throw InputError("unknown {} '{}'", what, name.substr(0, 100));
}

}  // namespace headroom::views
