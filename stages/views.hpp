#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/views/view_tables.hpp"

namespace headroom {

/// The step that stores a trace's views: the open windows and the histograms of some cfgs.
class TraceViews {
 public:
  /// Computes one view from the rows of all ranks. Trouble with it is an InputError.
  using Evaluate = std::function<StoredView(const std::string& view, const views::ViewPlan& plan)>;

  /// Fails on a `chosen` view that cannot be planned. With none chosen, it takes the `defaults` (see
  /// TraceImporter), and leaves out in silence those that do not suit the trace.
  TraceViews(const std::vector<ViewConfig>& chosen, std::string_view defaults, const TraceHeader& header);

  /// What the trace must be read for.
  RecordSelection records() const;
  /// The tables of the views, and the diagnostics of those that failed. Runs alike on all the trace's ranks.
  Tables tables(const std::string& run, const Trace& trace, const Evaluate& evaluate) const;

 private:
  bool is_default_;
  std::vector<std::pair<std::string, views::ViewPlan>> plans_;  ///< by the name that the store gives them
};

}  // namespace headroom
