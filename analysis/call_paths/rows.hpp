#pragma once

#include "analysis/base/table.hpp"

// The tables of what a profile counted besides time. rows.cpp describes the columns.

namespace headroom {

struct CounterRow {
  std::string run, counter, unit;
  double total = absent;
  static const Schema schema;
};

struct FunctionCounterRow {
  std::string run, counter, module, function, qualifier;
  double self = absent, total = absent;
  static const Schema schema;
};

}  // namespace headroom
