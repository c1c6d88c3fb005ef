#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "analysis/regression/series_keys.hpp"
#include "analysis/regression/watches.hpp"
#include "io/history/history_folder.hpp"

// The work of `check`: reading stores and histories, and having their nights judged.

namespace headroom {

struct CheckRequest {
  std::filesystem::path store;
  Aspects ignored;
  WatchRequest watches;
  // These three need a history.
  std::optional<EntryKind> decision;
  std::string label;
  std::vector<Reading> figures;  ///< they go with the store's first configuration
};

struct CheckResult {
  Verdict worst = Verdict::pass;
  /// `check`, with one row a series; `causes` and `changes` for those that changed; `unwatched`; and the
  /// store's `diagnostics`.
  Tables tables;
  Texts warnings;
};

/// Records the store's night and the decision on it, if the history lacks them, and judges the night against
/// the earlier ones.
CheckResult check_against_history(const CheckRequest& request, const std::filesystem::path& folder);

/// The user chose the two stores, so they may differ in the program's name and the CPU model too.
CheckResult check_against_baseline(const CheckRequest& request, const std::filesystem::path& baseline);

/// Gives readings to those of the last `count` entries that were recorded without, from their profiles.
void complete_readings(HistoryFolder& history, std::size_t count);

/// The names of the readings in the last `count` entries.
std::set<std::string> reading_names(std::span<const HistoryEntry> entries, std::size_t count);

}  // namespace headroom
