#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace.hpp"
#include "analysis/views/view_result.hpp"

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

  /// The same in two steps, for rows whose place in the file is not known yet.
  void hold_row(std::string_view prefix, std::span<const Step> steps);
  void write_held(const TextSink& sink);

 private:
  struct Block {
    std::string room;
    std::size_t filled = 0;
  };

  Block& open_block();
  /// Until the block is full. Returns the steps that are left. It has clones, so only its own file can call
  /// it.
  std::span<const Step> format_steps(std::string_view prefix, std::span<const Step> steps,
                                     Block& block) const;

  std::optional<TimeScale> scale_;
  std::vector<Block> blocks_;  ///< used again, to spare page faults
  std::size_t used_blocks_ = 0;
};

struct HistogramStyle {
  int decimals = 2;
  bool has_only_selected_plane = false;
};

void write_histogram(const HistogramTable& table, HistogramStyle style, const TextSink& sink);

}  // namespace headroom::paraver
