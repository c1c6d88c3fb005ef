#pragma once

#include <string>
#include <vector>

#include "analysis/model/options.hpp"
#include "analysis/views/view.hpp"
#include "analysis/views/view_plan.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {

/// The cfgs whose views go into the store.
struct ViewSet {
  std::vector<ViewConfig> configs;
  bool is_default = false;  ///< a view that does not suit a trace is then left out in silence
};

/// Collective. The cfgs of `--view`, or else `defaults`: names in configs/views/, without ".cfg".
ViewSet chosen_views(const Ranks& ranks, const AnalysisOptions& options, const Texts& defaults);

/// The open windows and the histograms of a ViewSet, for one trace.
class TraceViews {
 public:
  /// Fails on a view of `--view` that cannot be planned.
  TraceViews(const ViewSet& set, const TraceHeader& header);

  /// What the trace must be read for.
  RecordSelection records() const;
  /// Collective. Gives the root the tables of the views, and the diagnostics of those that failed.
  Tables tables(const Ranks& ranks, const Trace& trace, const std::string& run) const;

 private:
  bool is_default_;
  std::vector<std::pair<std::string, views::ViewPlan>> plans_;  ///< by the name that the store gives them
};

}  // namespace headroom
