#pragma once

#include "analysis/base/table.hpp"

// The tables of Paraver views. rows.cpp describes the columns.

namespace headroom {

struct ViewRow {
  std::string run, view, name, kind, level;
  std::uint64_t objects = 0;
  std::string statistic, control, data, unit;
  double begin_s = absent, end_s = absent;
  std::string reduction;
  static const Schema schema;
};

struct ViewTimelineRow {
  std::string run, view, row, values;
  static const Schema schema;
};

struct TimelineValueRow {
  std::string run, view;
  double value = absent;
  std::string label;
  double share_pct = absent;
  static const Schema schema;
};

struct HistogramRow {
  std::string run, view, plane, row, column;
  double value = absent;
  static const Schema schema;
};

struct HeatMapRow {
  std::string run, view, plane, row, values;
  static const Schema schema;
};

struct HeatMapColumnRow {
  std::string run, view, plane, column;
  static const Schema schema;
};

}  // namespace headroom
