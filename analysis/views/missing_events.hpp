#pragma once

#include <string>

#include "analysis/views/view_plan.hpp"

namespace headroom::views {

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
