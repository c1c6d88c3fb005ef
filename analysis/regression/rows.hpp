#pragma once

#include "analysis/base/table.hpp"

// The tables of the nightly gate and its history. rows.cpp describes the columns.

namespace headroom {

struct CheckRow {
  std::string series, verdict;
  double elapsed_s = absent, reference_s = absent, change_pct = absent, limit_pct = absent;
  std::string note, cause, watch;
  double value = absent, reference = absent;
  std::string unit, last_good, first_bad, also_changed;
  static const Schema schema;
};

struct CauseRow {
  std::string series, kind, part, source;
  double before_s = absent, after_s = absent, change_s = absent, share_pct = absent;
  std::string evidence;
  double margin_s = absent;
  std::string change;
  static const Schema schema;

  bool stands_out() const { return change == "more" || change == "less"; }
};

struct UnwatchedRow {
  std::string series, what;
  double value = absent, reference = absent;
  std::string unit;
  double change_pct = absent;
  static const Schema schema;
};

/// This one is in the results of `analyze`.
struct FigureRow {
  std::string run, name;
  double value = absent;
  std::int64_t is_higher_better = 0;
  static const Schema schema;
};

struct ChangeRow {
  std::string series, what, before, after;
  static const Schema schema;
};

struct LevelChangeRow {
  std::string series;
  std::uint64_t index = 0;
  double change_pct = absent, before = absent, after = absent;
  std::string change, previous_night, night, cause;
  static const Schema schema;
};

struct GateVerdictRow {
  std::string series;
  std::uint64_t index = 0;
  std::string verdict;
  double value = absent, reference = absent, level = absent;
  std::string night, note, quantity;
  static const Schema schema;
};

/// This and the following are only in the files of a history.
struct EntryRow {
  std::int64_t history_version = 0;
  std::string kind, digest, store, date, label;
  static const Schema schema;
};

struct TimingRow {
  std::uint64_t measurement = 0;
  std::string run;
  double elapsed_s = absent;
  std::string problem, configuration, program, arguments, layout, cpu, phase;
  static const Schema schema;
};

struct ReadingRow {
  std::uint64_t measurement = 0;
  std::string name;
  double value = absent, least = absent, most = absent, sample = absent;
  static const Schema schema;
};

struct WatchRow {
  std::string name;
  double limit_pct = absent;
  std::int64_t is_higher_better = 0;
  static const Schema schema;
};

}  // namespace headroom
