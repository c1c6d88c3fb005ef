#pragma once

#include <filesystem>
#include <vector>

#include "analysis/regression/night.hpp"
#include "io/file/privacy.hpp"

// A history is a folder of stores named 000001.h5, 000002.h5, ..., each written once
// (docs/reference/nightly.md).

namespace headroom {

inline constexpr int history_format_version = 1;

/// Whether the name is one that a history gives to its entries.
bool is_named_like_an_entry(const std::filesystem::path& file);
/// Whether the file, which need not exist, has such a name in a folder that holds a night.
bool is_entry_of_history(const std::filesystem::path& file);
/// Whether the folder has a file with such a name.
bool holds_entries(const std::filesystem::path& folder);

class HistoryFolder {
 public:
  /// Reads the entries, but not their profiles. A folder that does not exist has none.
  explicit HistoryFolder(std::filesystem::path folder);

  const std::vector<HistoryEntry>& entries() const { return entries_; }
  std::vector<HistoryEntry>& entries() { return entries_; }
  std::filesystem::path path_of(std::int64_t number) const;
  /// The tables that were appended with a night: those named in `only`, or all.
  Tables profile_of(const HistoryEntry& night, const Texts& only = {}) const;
  std::vector<Watch> watches_of(const HistoryEntry& night) const;

  /// Gives the entry the next number, unless the history has one of its kind and digest, and no later
  /// decision overrules that. Jobs need no lock: a name can be taken only once, and the loser reads the
  /// winner's entry and tries the next. `privacy` is that of the store alone, and not of the earlier nights.
  void append_once(HistoryEntry entry, Tables profile, const std::vector<Watch>& watches,
                   const Privacy& privacy);

 private:
  bool holds(const HistoryEntry& entry) const;
  void read_following(std::int64_t end);

  std::filesystem::path folder_;
  std::vector<HistoryEntry> entries_;
};

}  // namespace headroom
