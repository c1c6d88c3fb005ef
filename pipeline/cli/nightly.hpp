#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "analysis/regression/gate.hpp"
#include "analysis/regression/series_keys.hpp"
#include "analysis/regression/trend_tables.hpp"

// The work of `check` and `history`: reading stores and histories, and having their nights judged.

namespace headroom {

struct CheckResult {
  Verdict worst = Verdict::pass;
  /// `check`, with one row a series; `causes` and `changes` for those whose time changed; and the store's
  /// `diagnostics`.
  Tables tables;
};

/// Records the store's night and the decision on it, if the history lacks them, and judges the night against
/// the earlier ones.
CheckResult check_against_history(const std::filesystem::path& store, const std::filesystem::path& folder,
                                  std::optional<EntryKind> decision, const Aspects& ignored);

/// The user chose the two stores, so they may differ in the program's name and the CPU model too.
CheckResult check_against_baseline(const std::filesystem::path& store, const std::filesystem::path& baseline,
                                   Aspects ignored);

/// A table holds no decisions, so the gate accepts each regression once it has settled.
std::vector<Trend> trends_in_table(const std::filesystem::path& file, Texts& warnings);

/// The verdicts are those that `check` gives.
std::vector<Trend> trends_in_history(const std::filesystem::path& folder, const Aspects& ignored);

}  // namespace headroom
