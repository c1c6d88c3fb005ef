#pragma once

#include <filesystem>
#include <optional>

#include "analysis/regression/gate.hpp"
#include "analysis/regression/series_keys.hpp"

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

}  // namespace headroom
