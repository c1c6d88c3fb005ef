#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "io/probe/probe_file.hpp"
#include "jobs/probe/accounts.hpp"

namespace headroom::jobs {

/// The use of each file by a rank. Of very many files, the lightest lose their names, and the sums stay
/// whole.
class FileSums {
 public:
  /// A thread has made a tally. The path is empty if it could not tell it.
  void add_path(std::uint64_t name, std::string_view path);
  /// A thread has given a tally up. Without a name, it counts for the other files.
  void add_tally(const probe::FileTally& tally);

  /// The heaviest first.
  std::vector<probe::NamedFileUse> finish();

 private:
  struct File {
    std::string path;
    FileUse use;
    std::int64_t open_tallies = 0;
  };

  /// Spares the files that have open tallies, unless it `is_final`.
  void keep_heaviest(std::size_t count, bool is_final);

  std::unordered_map<std::uint64_t, File> files_;
  FileUse others_;
  std::size_t paths_since_pruning_ = 0;
};

}  // namespace headroom::jobs
