#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/table.hpp"

// What the gate keeps of a store.

namespace headroom {

/// What must be equal for two nights to be comparable. The build and the host are not among them: they are
/// what a regression is blamed on. Histories hold these names and values, so their form must stay.
enum Aspect : std::size_t {
  name_aspect,
  program_aspect,
  arguments_aspect,
  layout_aspect,
  cpu_aspect,
  phase_aspect
};
inline constexpr std::array<std::string_view, 6> aspect_names{"configuration", "program", "arguments",
                                                              "layout",        "cpu",     "phase"};
using Setup = std::array<std::string, aspect_names.size()>;

/// What one configuration showed of a metric, a function or a figure of merit in one night.
struct Reading {
  std::string name;  ///< a metric's, "function=NAME" or "figure=NAME"
  /// Of the repetitions; a history keeps the least, the median and the most. None if a figure was not found.
  Reals values;
  /// For a sampled value, the variance of the median over the median: about what one sample adds. Else 0.
  double sample = 0;
};

/// Something that the gate judges, and how.
struct Watch {
  std::string name = "elapsed_s";  ///< of a reading
  double limit_pct = absent;       ///< absent for the usual one
  bool is_higher_better = false;
};

/// The repetitions of one configuration whose wall time is sound.
struct GroupTiming {
  Setup setup;
  Texts runs;
  Reals elapsed_s;      ///< of each run
  std::string problem;  ///< why there is no run
  std::vector<Reading> readings;
};

/// `accept` and `pin` are a user's decisions about an earlier night.
enum class EntryKind { night, accept, pin };
inline constexpr std::array<std::string_view, 3> entry_kind_names{"night", "accept", "pin"};

struct HistoryEntry {
  std::int64_t number = 0;  ///< its place in the history
  EntryKind kind = EntryKind::night;
  std::string digest;  ///< identifies the night
  std::string store;   ///< the path that was checked
  std::string date;    ///< of the first run; empty if unknown
  std::string label;   ///< the user's name for the night, such as its commit
  std::vector<GroupTiming> measurements;
};

/// Values in time order, as users and other tools keep them. None is below zero.
struct ValueSeries {
  std::string name;
  Reals values;
  Texts labels;          ///< of each value; none if the source has none
  std::string quantity;  ///< the part of the name that says what was measured, if there is one
  std::string unit;
  bool is_higher_better = false;
  bool is_optional = false;  ///< it is judged only if the user names it
  bool has_ended = false;    ///< the latest results lack it
};

}  // namespace headroom
