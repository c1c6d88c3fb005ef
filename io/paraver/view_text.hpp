#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/model/trace.hpp"
#include "analysis/model/view_result.hpp"

// The files that paramedir writes: fields end with tabs, whatever the file is called.

namespace headroom::paraver {

/// Takes a file's text piece by piece.
using TextSink = std::function<void(std::string_view)>;

/// Writes `value` as printf's "%.2f" does, and NaN as "-nan". Returns the end; `out` needs two_decimals_room.
char* write_two_decimals(char* out, double value);
inline constexpr std::size_t two_decimals_room = 320;

/// How a timeline names its rows: "1.2.1". As in paramedir, nodes and CPUs have the name of the one before.
std::string timeline_row_name(const TraceHeader& trace, TraceLevel level, ObjectIndex object);

/// One line for each step: a prefix, its begin, its length and its value.
class TimelineWriter {
 public:
  /// Without a scale, times are whole numbers in the trace's unit.
  explicit TimelineWriter(std::optional<TimeScale> scale) : scale_(scale) {}

  /// The last of `steps` only ends the one before. `prefix` is a row's name and a tab, or empty.
  void write_row(std::string_view prefix, std::span<const Step> steps, const TextSink& sink);

 private:
  /// Apart from write_row(), because only its own file can call a function that has clones.
  void format_steps(std::string_view prefix, std::span<const Step> steps, const TextSink& sink);

  std::optional<TimeScale> scale_;
  std::string buffer_;
};

struct HistogramStyle {
  int decimals = 2;
  bool has_only_selected_plane = false;
};

void write_histogram(const HistogramTable& table, HistogramStyle style, const TextSink& sink);

}  // namespace headroom::paraver
