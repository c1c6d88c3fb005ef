#pragma once

#include <string>

#include "analysis/regression/night.hpp"
#include "analysis/scaling/time_parts.hpp"

namespace headroom {

/// One measurement for each configuration of a store, with all its readings. The digest rests on what was
/// measured, so a copy of the store, or another analysis of its recordings, is the same night.
HistoryEntry night_of(const Tables& store, const std::string& path);

/// The runs that stand for a measurement, in its store or its kept profile.
RunGroup middle_group(const Tables& tables, const GroupTiming& measurement);

/// The tables from which the causes of a change are found.
Texts kept_tables();

/// Those, and the others that night_of() reads.
Texts checked_tables();

/// What a later night needs to find its causes: the hot rows of each measurement's middle runs.
Tables profile_to_keep(const Tables& store, const HistoryEntry& night);

}  // namespace headroom
