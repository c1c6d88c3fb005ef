#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/regression/gate.hpp"
#include "analysis/regression/series_keys.hpp"

// A history holds no verdicts. They follow from its nights and decisions, so they are the same for every job.

namespace headroom {

/// Points into the history.
struct JudgedNight {
  const HistoryEntry* entry = nullptr;
  const GroupTiming* measurement = nullptr;
  Judgement judgement;             ///< a pass, if there is a decision
  std::size_t earlier_nights = 0;  ///< of those with a value
  std::optional<EntryKind> decision;
};

/// Every night of every series, in order, with its decision and no judgement yet. A decision takes effect on
/// the night that it names, whenever it was made; a pin overrules what was decided earlier about later
/// nights.
std::map<SeriesKey, std::vector<JudgedNight>> nights_by_series(const std::vector<HistoryEntry>& history,
                                                               const Aspects& ignored);

/// What the gate says of one reading in each of the nights.
std::vector<JudgedNight> judge_nights(std::span<const JudgedNight> nights, const Watch& watch);

std::vector<Judgement> judgements_of(std::span<const JudgedNight> nights);

/// For a last night that is beyond its limit: an earlier night that stands for its reference.
const JudgedNight& reference_night(std::span<const JudgedNight> nights);

/// The series that `night` lacks, although they accompanied its own on two nights running, or on the last
/// night with a decision. Other jobs may share the history, and a job may move between CPU models.
std::set<SeriesKey> missing_series(const std::vector<HistoryEntry>& history, const HistoryEntry& night,
                                   Aspects ignored);

}  // namespace headroom
