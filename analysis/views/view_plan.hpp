#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "analysis/views/compose_functions.hpp"
#include "analysis/views/cpu_rows.hpp"
#include "analysis/views/derived_functions.hpp"
#include "analysis/views/level_functions.hpp"
#include "analysis/views/statistics.hpp"
#include "analysis/views/thread_functions.hpp"

namespace headroom::views {

/// How deep derived windows may be nested.
inline constexpr int deepest_window = 100;

/// One level of one window: a function that makes a row for each object, and the composes that follow it.
struct Stage {
  struct FromRecords : Bound<ThreadFunction> {
    RecordFilter filter;
  };
  struct FromThreads : Bound<CpuFunction> {};
  struct FromChildren : Bound<LevelFunction> {};
  struct FromOperands {
    const DerivedFunction* function;
    std::array<double, 2> factors;
    std::array<int, 2> shifts;
  };

  TraceLevel level;
  TimeScale scale;  ///< to the window's unit
  std::variant<FromRecords, FromThreads, FromChildren, FromOperands> source;
  std::vector<std::size_t> inputs;  ///< earlier stages
  std::vector<Bound<ComposeFunction>> composes;
};

struct PlannedWindow {
  ViewWindow definition;
  TraceLevel level = TraceLevel::thread;
  ValueKind kind = ValueKind::number;
  std::size_t stage = 0;         ///< whose rows are the window's
  std::size_t record_stage = 0;  ///< where its first operand, and that one's, and so on, reads records
  int depth = 0;

  TimeRange time_range(const Trace& trace) const;
};

/// One view of a cfg, fitted to the objects and labels of one trace.
class ViewPlan {
 public:
  /// Fails, naming the cause, on an unknown function, a cycle, or levels that do not fit together.
  ViewPlan(const ViewConfig& config, ViewChoice view, const TraceHeader& trace);

  const std::string& name() const { return histogram_ ? histogram_->name : window().definition.name; }
  /// For messages: "a.cfg: window 3 (IPC)".
  const std::string& title() const { return title_; }
  /// What the trace must be read for.
  RecordSelection records() const;
  /// Where Paraver's meaning may surprise.
  const Diagnostics& diagnostics() const { return diagnostics_; }

  /// The timeline, or a histogram's control window.
  const PlannedWindow& window() const { return windows_.at(window_); }
  /// These are null for a timeline; the plane window also for a 2D histogram.
  const ViewHistogram* histogram() const { return histogram_ ? &*histogram_ : nullptr; }
  const Statistic* statistic() const { return statistic_; }
  const PlannedWindow* data_window() const;
  const PlannedWindow* plane_window() const;

  const std::vector<Stage>& stages() const { return stages_; }
  const RecordFilter& filter_of(const PlannedWindow& window) const;

 private:
  class Builder;

  std::string title_;
  std::size_t window_ = 0;
  std::optional<ViewHistogram> histogram_;
  const Statistic* statistic_ = nullptr;
  std::map<std::size_t, PlannedWindow> windows_;  ///< those in use, by their index in the cfg
  std::vector<Stage> stages_;
  Diagnostics diagnostics_;
};

/// What a view asks for that its trace lacks.
struct MissingEvents {
  /// The types of each window that sees none of its own, as in "42000050 (PAPI_TOT_INS), 50000001 to
  /// 50000005". Empty if there is no such window.
  std::string types;
  /// Nothing is left to compute: no window has records, or the result is zero whatever the others show.
  bool is_fatal = false;
};

/// `trace` was read for at least `plan.records()`.
MissingEvents missing_events(const ViewPlan& plan, const Trace& trace);

}  // namespace headroom::views
