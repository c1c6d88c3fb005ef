#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/regression/causes.hpp"
#include "analysis/regression/replay.hpp"
#include "analysis/regression/rows.hpp"

// What `check` tells the user about each series.

namespace headroom {

struct Outcome {
  std::string series;
  Watch watch;
  Judgement judgement;
  std::string note;                  ///< the reason for the verdict
  std::string last_good, first_bad;  ///< the labels of the nights between which it changed
  Explanation explanation;
  std::vector<UnwatchedRow> unwatched;  ///< only with the total time

  bool has_changed() const {
    return judgement.verdict != Verdict::pass && judgement.verdict != Verdict::unknown;
  }
  /// For one that has changed.
  bool is_worse() const { return judgement.verdict != Verdict::improvement; }
};

/// The name of a configuration, followed by what is watched unless that is the total time.
std::string watched_series_name(const std::string& configuration, const Watch& watch);

/// Of the last night. `difference` tells how the nearest nights that are not comparable differ.
Outcome outcome_in_history(const std::string& configuration, const Watch& watch,
                           std::span<const JudgedNight> nights, const std::string& difference);

Outcome outcome_against_baseline(const std::string& configuration, const Watch& watch,
                                 const GroupTiming& before, const GroupTiming& after);

/// `check`, `unwatched`, and the tables of the explanations.
Tables outcome_tables(const std::vector<Outcome>& outcomes);

/// Such as "night 12 (v2.1, 2026-03-01)".
std::string night_label(const HistoryEntry& night);

}  // namespace headroom
