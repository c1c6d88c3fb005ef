#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/trace.hpp"

// Views as a Paraver .cfg defines them, before they meet a trace. Functions go by their names in that file.

namespace headroom {

/// A function, and the parameter lists that the file gives it.
struct FunctionChoice {
  std::string name;
  std::vector<Reals> parameters;
};

/// One test of a filter: `All`, `=`, `[x,y]`, ...
struct FilterChoice {
  std::string name = "All";
  Reals operands;
  Texts labels;  ///< none, or one for each operand, which it replaces if the trace has that label
};

struct ViewFilter {
  FilterChoice event_type, event_value;
  FilterChoice sender, receiver, tag, size, bandwidth;
  bool needs_type_and_value = true;  ///< otherwise either is enough; so too for the next two
  bool needs_sender_and_receiver = true;
  bool needs_tag_and_size = true;
  bool keeps_logical = true;
  bool keeps_physical = false;
  bool keeps_within_nodes = true;
  bool keeps_between_nodes = true;
};

struct ViewTime {
  double value = 0;
  bool is_fraction = true;  ///< of the trace's length; otherwise in the trace's unit
};

/// Which children of one object are selected.
struct RowChoice {
  TraceLevel level = TraceLevel::thread;  ///< of the children
  std::vector<ObjectIndex> parent;        ///< its numbers from the top down, from 0
  std::vector<bool> is_selected;
};

/// A timeline: one function of time for each object of a level.
struct ViewWindow {
  struct Operand {
    std::size_t window = SIZE_MAX;  ///< index in ViewConfig::windows
    double factor = 1;
    int shift = 0;
  };

  std::string name;
  bool is_open = false;
  bool is_code_coloured = true;  ///< its values are names, not amounts
  TimeUnit unit = TimeUnit::microseconds;
  ViewTime begin{0}, end{1};
  std::optional<TraceLevel> level;  ///< by default the thread, or the finer operand's level
  ViewFilter filter;
  ByTraceLevel<FunctionChoice> functions{
      {{{"State As Is"}, {"Adding"}, {"Adding"}, {"Adding"}, {"Active Thd"}, {"Adding"}, {"Adding"}}}};
  ByTraceLevel<FunctionChoice> composes{
      {{{"As Is"}, {"As Is"}, {"As Is"}, {"As Is"}, {"As Is"}, {"As Is"}, {"As Is"}}}};
  /// In the order applied: topcompose2, topcompose1, any more.
  std::vector<FunctionChoice> top_composes{{"As Is"}, {"As Is"}};
  std::vector<RowChoice> rows;
  ObjectIndex first_row = 0, last_row = no_object;

  bool is_derived = false;
  std::string operation = "product";
  std::array<Operand, 2> operands;
};

/// The window whose values choose a histogram's column or plane, and the bins for them.
struct HistogramAxis {
  std::size_t window = SIZE_MAX;
  bool is_automatic = true;
  double minimum = 0, maximum = 1, delta = 1;
};

struct ViewHistogram {
  std::string name;
  std::string statistic = "Time";
  HistogramAxis columns;
  HistogramAxis planes;  ///< without a window in a 2D histogram
  std::optional<std::size_t> data_window;
  std::optional<std::uint32_t> column_count;
  bool has_fixed_delta = false;
  bool may_start_at_zero = false;
  bool covers_whole_trace = true;                ///< otherwise the control window's time range
  std::optional<std::vector<ObjectIndex>> rows;  ///< empty for all; without a list, the control window's
  double selected_plane = 0;                     ///< a value of the plane window
  bool hides_empty_columns = false;
  bool has_short_labels = true;  ///< without what event values have in square brackets
  bool is_vertical = false;
  bool sorts_columns = false;
  bool sorts_in_reverse = false;
  std::string sort_criterion = "Average";

  bool has_planes() const { return planes.window != SIZE_MAX; }
};

struct ViewConfig {
  std::string source;  ///< for messages
  std::vector<ViewWindow> windows;
  std::vector<ViewHistogram> histograms;
  Diagnostics diagnostics;
};

/// One window or histogram of a ViewConfig.
struct ViewChoice {
  bool is_histogram = false;
  std::size_t index = 0;

  bool operator==(const ViewChoice&) const = default;
};

/// What paramedir writes: the last histogram, or else the last window.
inline ViewChoice main_view(const ViewConfig& config) {
  if (config.histograms.empty()) return {false, config.windows.size() - 1};
  return {true, config.histograms.size() - 1};
}

/// What Paraver shows on loading the file: the open windows, the main view, and all histograms.
inline std::vector<ViewChoice> open_views(const ViewConfig& config) {
  std::vector<ViewChoice> views;
  for (std::size_t index = 0; index < config.windows.size(); ++index) {
    const ViewChoice window{false, index};
    if (config.windows[index].is_open || window == main_view(config)) views.push_back(window);
  }
  for (std::size_t index = 0; index < config.histograms.size(); ++index) views.push_back({true, index});
  return views;
}

}  // namespace headroom
