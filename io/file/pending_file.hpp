#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/file/privacy.hpp"
#include "io/file/stop_signals.hpp"

namespace headroom {

/// An output that appears whole or not at all: it is written under a temporary name beside its target, and
/// removed unless committed, also if a signal stops the process. A reader that holds the old file open keeps
/// the old content. Whoever could not read the old file, or whom `privacy` keeps out, cannot read the new
/// one.
class PendingFile {
 public:
  /// Creates the temporary file and the folders above it, so that an unwritable target fails early.
  explicit PendingFile(std::filesystem::path target, const Privacy& privacy = privacy_of_inputs());
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  const std::filesystem::path& target() const { return target_; }
  const std::filesystem::path& temporary_path() const { return temporary_; }
  /// Whether `privacy` has cost it permissions. The commit says so.
  bool is_narrowed() const { return !narrowing_.reason.empty(); }
  void append(std::string_view bytes);
  /// The commit will not wait for the disk, which takes milliseconds. A crash of the node may then empty the
  /// file.
  void skip_flush() { is_flushed_ = false; }
  /// Replaces the target.
  void commit();
  /// Replaces no target until all files are on the disk, and then all. If that is cut short, the last
  /// target is missing rather than left beside files of another time.
  static void commit_together(const std::vector<PendingFile*>& files);
  /// Never replaces: returns false if the target exists. Safe between jobs without file locks or hard links.
  bool commit_if_new();

 private:
  void create(mode_t mode);
  void close_durably();
  bool rename_if_new();
  [[noreturn]] void fail() const;

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  RemovedOnStop removal_;
  int descriptor_ = -1;
  bool is_flushed_ = true;
  Narrowing narrowing_;
};

/// The right to work on `target`, which one process of any node has at a time. Creating a folder is atomic on
/// every file system.
class Turn {
 public:
  Turn(const std::filesystem::path& target, std::string_view work);
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  bool is_ours() const { return is_ours_; }
  const std::filesystem::path& marker() const { return marker_; }

 private:
  std::filesystem::path marker_;
  bool is_ours_ = false;
};

/// Writes and commits in one step.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace headroom
