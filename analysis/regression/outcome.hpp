#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/regression/causes.hpp"
#include "analysis/regression/replay.hpp"

// What `check` tells the user about each series.

namespace headroom {

struct Outcome {
  std::string series;
  Judgement judgement;
  std::string note;  ///< the reason for the verdict
  Explanation explanation;

  bool has_changed() const {
    return judgement.verdict != Verdict::pass && judgement.verdict != Verdict::unknown;
  }
};

/// Of the last night. `difference` tells how the nearest nights that are not comparable differ.
Outcome outcome_in_history(std::string series, std::span<const JudgedNight> nights,
                           const std::string& difference);

Outcome outcome_against_baseline(std::string series, const GroupTiming& before, const GroupTiming& after);

/// `check`, and the tables of the explanations.
Tables outcome_tables(const std::vector<Outcome>& outcomes);

/// Such as "night 12 (2026-03-01)".
std::string night_label(const HistoryEntry& night);

}  // namespace headroom
