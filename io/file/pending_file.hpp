#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/file/stop_signals.hpp"

namespace headroom {

/// An output that appears whole or not at all: it is written under a temporary name beside its target, and
/// removed unless committed, also if a signal stops the process. A reader that holds the old file open keeps
/// the old content, and whoever could not read the old file cannot read the new one.
class PendingFile {
 public:
  /// Creates the temporary file and the folders above it, so that an unwritable target fails early.
  explicit PendingFile(std::filesystem::path target);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  const std::filesystem::path& temporary_path() const { return temporary_; }
  void append(std::string_view bytes);
  /// Replaces the target.
  void commit();
  /// Replaces no target until all files are on the disk, and then all.
  static void commit_together(const std::vector<PendingFile*>& files);
  /// Never replaces: returns false if the target exists. Safe between jobs without file locks.
  bool commit_if_new();

 private:
  void close_durably();
  [[noreturn]] void fail() const;

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  RemovedOnStop removal_;
  int descriptor_ = -1;
};

/// Writes and commits in one step.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace headroom
