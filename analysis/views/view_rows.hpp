#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "analysis/views/view_plan.hpp"

namespace headroom::views {

/// A rank's place among those that share a trace.
struct RankShare {
  int rank = 0;
  int rank_count = 1;
  /// Collective: element r goes to rank r, and element r of the result came from it. Unused with one rank.
  std::function<std::vector<std::string>(std::vector<std::string>)> exchange;
};

/// Computes the rows of a view's windows, one at a time, on the rank that owns the row's object.
class ViewRows {
 public:
  using RowPointer = std::shared_ptr<const Steps>;

  /// Collective: the ranks send each other the rows that a task, a node or the like needs from other ranks.
  /// `plan` and `trace` must outlive this.
  ViewRows(const ViewPlan& plan, const Trace& trace, RankShare share);

  int owner(TraceLevel level, ObjectIndex object) const { return owners_.owner(level, object); }
  bool owns(TraceLevel level, ObjectIndex object) const { return owner(level, object) == share_.rank; }

  /// Gives the rows of this rank's objects. Of a histogram's data and plane windows, it also gives the rows
  /// that hold this rank's control rows, or its threads' messages. Asking in rising order is quickest.
  RowPointer row(const PlannedWindow& window, ObjectIndex object) { return stage_row(window.stage, object); }

 private:
  struct StageRows {
    ObjectIndex last_object = no_object;
    RowPointer last_row;
    std::map<ObjectIndex, RowPointer> received;
    MarksByCpu cpu_marks;
  };

  RowPointer stage_row(std::size_t stage, ObjectIndex object);
  Steps compute(std::size_t stage, ObjectIndex object);
  Steps from_records(const Stage& stage, ObjectIndex thread, std::vector<RecordMark>* triggers) const;
  Steps from_children(const Stage& stage, ObjectIndex object);
  Steps from_operands(const Stage& stage, ObjectIndex object);

  void share_rows(std::size_t stage, TraceLevel users);
  std::vector<int> ranks_using(TraceLevel level, ObjectIndex object, TraceLevel users) const;
  void share_cpu_marks(std::size_t stage);

  const std::vector<Stage>& stages_;
  const Trace& trace_;
  RankShare share_;
  ObjectOwners owners_;
  std::vector<StageRows> rows_;
};

}  // namespace headroom::views
