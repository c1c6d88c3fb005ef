#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>

// An output is no more readable than the most private thing copied into it (docs/outputs.md).

namespace headroom {

/// Whom a file lets read, or a folder lets enter, besides this process's user and root.
struct Admission {
  bool is_of_folder = false;
  bool admits_others = false;  ///< those whom neither its owner, its group nor its ACL names
  bool refuses_named = false;  ///< as mode 0604 does its group
  std::set<std::uint32_t> users;
  std::set<std::uint32_t> groups;

  bool admits_all() const { return admits_others && !refuses_named; }
  /// Whether `wider` is sure to admit everyone whom this admits.
  bool is_within(const Admission& wider) const;
  void serialize(auto& archive) { archive(is_of_folder, admits_others, refuses_named, users, groups); }
};

/// The permission bits that an output may keep.
struct Narrowing {
  mode_t allowed = 0777;
  std::string reason;  ///< the end of a sentence about the output; empty if it may keep all

  /// Tells the user, unless an earlier narrowing has been told.
  void tell_once(const std::string& outputs) const;
};

/// The files, and the folders above them, that keep someone from the content of an output.
class Privacy {
 public:
  /// Adds the file, and the folders above it. One that does not exist keeps nobody out.
  void add(const std::filesystem::path& file);
  /// For a file whose own mode says nothing, as perf's data is always 0600.
  void add_folders_above(const std::filesystem::path& file);
  /// For a file that is replaced: its folders stay.
  void add_without_folders(const std::filesystem::path& file);
  void merge(Privacy&& other) { barriers_.merge(other.barriers_); }

  /// `output` is a file or folder that exists, since its group and its ACL matter. A private folder does not
  /// count if the output lies in it too, or in another that is as private.
  Narrowing narrowing_of(const std::filesystem::path& output) const;

  void serialize(auto& archive) { archive(barriers_); }

 private:
  std::map<std::string, Admission> barriers_;  // by path
  std::set<std::filesystem::path> seen_folders_;
};

/// That of all files whose content this process has taken in. read_file() and read_store() add to it, and
/// every PendingFile heeds it. A reader that streams a file adds that itself; one that only looks at a file's
/// first bytes, to tell its format, does not.
Privacy& privacy_of_inputs();

/// Sets where Narrowing::tell_once() speaks; nowhere, if `tell` is null.
void tell_narrowing_through(void (*tell)(std::string_view));

}  // namespace headroom
