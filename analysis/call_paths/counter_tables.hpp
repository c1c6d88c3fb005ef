#pragma once

#include <string>
#include <vector>

#include "analysis/model/call_path_profile.hpp"

namespace headroom {

/// `counters` and `function_counters`, without their `run` column; none for a profile without counters.
std::vector<Table> counter_tables(const Profile& profile);

/// The `metrics` of those counters whose meaning is known, such as `visits` and `cycles`.
Table counted_metrics(const std::string& run, const CallPathProfile& profile);

}  // namespace headroom
