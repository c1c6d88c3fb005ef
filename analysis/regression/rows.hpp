#pragma once

#include "analysis/base/table.hpp"

// The tables of the nightly gate and its history. rows.cpp describes the columns.

namespace headroom {

struct CheckRow {
  std::string series, verdict;
  double elapsed_s = absent, reference_s = absent, change_pct = absent, limit_pct = absent;
  std::string note, cause;
  static const Schema schema;
};

struct CauseRow {
  std::string series, kind, part, source;
  double before_s = absent, after_s = absent, change_s = absent, share_pct = absent;
  std::string evidence;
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
  std::string night, cause;
  static const Schema schema;
};

struct GateVerdictRow {
  std::string series;
  std::uint64_t index = 0;
  std::string verdict;
  double value = absent, reference = absent, level = absent;
  std::string night;
  static const Schema schema;
};

/// This and the next are only in the files of a history.
struct EntryRow {
  std::int64_t history_version = 0;
  std::string kind, digest, store, date;
  static const Schema schema;
};

struct TimingRow {
  std::uint64_t measurement = 0;
  std::string run;
  double elapsed_s = absent;
  std::string problem, configuration, program, arguments, layout, cpu, phase;
  static const Schema schema;
};

}  // namespace headroom
