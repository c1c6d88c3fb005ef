#pragma once

#include <optional>
#include <set>
#include <string>

#include "analysis/scaling/time_parts.hpp"

namespace headroom {

struct Explanation {
  /// `causes`: the parts of the time that changed, which add up to the whole change, with what changed in
  /// each. `changes`: what changed around them.
  Tables tables;
  /// The main ones, in a few sentences. A part whose change could be noise is not among them.
  std::string summary;
};

/// Why the runs `after` have a worse or better value of a reading than those `before`. Rows carry the name
/// `series`; only the total time has `causes`. For a function, `code_below` is what runs below it, if that is
/// known.
Explanation explain_change(const std::string& series, const std::string& reading, bool is_worse,
                           const RunGroup& before, const RunGroup& after,
                           const std::optional<std::set<std::string>>& code_below = {});

}  // namespace headroom
