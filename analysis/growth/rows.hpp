#pragma once

#include "analysis/base/table.hpp"

// The tables of what grows with the number of ranks. rows.cpp describes the columns.

namespace headroom {

/// One quantity of one function, call site or rank, followed over the runs.
struct GrowthSubject {
  std::uint64_t series = 0;
  std::string kind, name, source, quantity, unit, scope;
};

struct GrowthModelRow : GrowthSubject {
  std::string trend, law;
  double misfit_pct = absent;
  static const Schema schema;
};

struct GrowthPointRow {
  std::uint64_t series = 0;
  std::string run;
  std::int64_t ranks = 0;
  double measured = absent, error = absent;
  static const Schema schema;
};

struct GrowthPredictionRow : GrowthSubject {
  std::int64_t ranks = 0;
  double predicted = absent, low = absent, high = absent;
  static const Schema schema;
};

struct GrowthFindingRow : GrowthSubject {
  std::string severity;
  double time_pct = absent;
  std::string evidence, advice;
  static const Schema schema;
};

/// Such as "blocks at the root".
std::string measure_of(const GrowthSubject& subject);

/// With three digits and a unit that suits its size, such as "12.3 kB".
std::string growth_amount(double value, std::string_view unit);

/// A few lines for a terminal that name what will not scale; none if there is nothing to say. They hold names
/// from the user's program.
Texts growth_summary(const Tables& tables);

}  // namespace headroom
