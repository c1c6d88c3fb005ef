#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "analysis/model/trace.hpp"

// What a histogram's cells gather, and the statistics made of that.

namespace headroom::views {

/// The smaller, where 0 stands for none.
template <class Number>
Number lower_non_zero(Number left, Number right) {
  return left == 0 || (right != 0 && right < left) ? right : left;
}

/// A burst is a piece of time in which none of a histogram's windows changes. Values are the data window's.
struct BurstSums {
  double count = 0;
  double time = 0;
  double squared_time = 0;
  double time_in_non_zero_control = 0;
  double values = 0;
  double weighted_values = 0;
  double absolute_integral = 0;
  double non_zero_count = 0;
  double non_zero_time = 0;
  double highest = 0;
  double lowest_non_zero = 0;

  void add_length(double length, double control) {
    count += 1;
    time += length;
    squared_time += length * length;
    time_in_non_zero_control += control != 0 ? length : 0;
  }

  void add_value(double length, double value) {
    if (value == 0) return;
    values += value;
    weighted_values += value * length;
    absolute_integral += std::abs(value) * length;
    non_zero_count += 1;
    non_zero_time += length;
    highest = std::max(highest, value);
    lowest_non_zero = lower_non_zero(lowest_non_zero, value);
  }
};

/// What a cell is measured against.
struct RowSums {
  double count = 0;  ///< these three over the cells of the row, in one plane
  double time = 0;
  double time_in_non_zero_control = 0;
  double window_time = 0;
  TimeScale to_control_unit;
};

/// The messages between a row's object and one partner, in one direction. Whole numbers, so that parts from
/// several ranks add up to the same in any order.
struct Traffic {
  std::int64_t count = 0;
  std::uint64_t bytes = 0;  ///< modulo 2^64
  std::int64_t largest = 0;
  std::int64_t smallest_non_zero = 0;

  static Traffic of_message(std::int64_t size) {
    return {1, static_cast<std::uint64_t>(size), std::max<std::int64_t>(size, 0), size};
  }
  void merge(const Traffic& other) {
    count += other.count;
    bytes += other.bytes;
    largest = std::max(largest, other.largest);
    smallest_non_zero = lower_non_zero(smallest_non_zero, other.smallest_non_zero);
  }
  void serialize(auto& archive) { archive(count, bytes, largest, smallest_non_zero); }
};

struct Statistic {
  enum Input { lengths, values, sent, received };
  /// What lengths are summed in. The trace's unit keeps the sums exact.
  enum Unit { trace_unit, control_unit, data_unit };

  std::string_view name;
  Input input;
  double (*of_bursts)(const BurstSums&, const RowSums&) = nullptr;
  double (*of_traffic)(const Traffic&) = nullptr;
  Unit unit = trace_unit;

  /// Its columns are partners, not bins.
  bool counts_messages() const { return of_traffic != nullptr; }
};

const Statistic& statistic_named(std::string_view name);

}  // namespace headroom::views
