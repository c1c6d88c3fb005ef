#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/regression/gate.hpp"

// From the names that a user gives to the readings that the gate judges.

namespace headroom {

/// What the user asks for, in the user's words.
struct WatchRequest {
  /// Of each `--watch WHAT[:PERCENT]`, with WHAT as the name.
  std::vector<Watch> watches;
  Texts higher_is_better, lower_is_better;
};

/// Throws an InputError for a limit that is not a percentage above 0.
Watch parse_watch(const std::string& text);

/// The `standing` watches, changed and extended as the user asks. The first is that of the total time.
/// `known` are the names of the readings that there are; a name that fits none, or several, is an InputError.
std::vector<Watch> resolve_watches(const WatchRequest& request, const std::vector<Watch>& standing,
                                   const std::set<std::string>& known);

/// Throws an InputError if the watch could never fail.
GateRule rule_of(const Watch& watch);

}  // namespace headroom
