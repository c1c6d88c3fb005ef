#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace headroom {

/// The files at any depth under the folders given with --search; listed when first needed.
class SearchFolders {
 public:
  using FilesByName = std::map<std::string, std::vector<std::filesystem::path>>;

  /// Throws an InputError for one that is no folder.
  explicit SearchFolders(std::vector<std::string> folders);

  /// Files of one name are in the order of the folders, and then of their paths.
  const FilesByName& files();
  std::vector<std::filesystem::path> files_named(const std::string& name);

 private:
  std::vector<std::string> folders_;
  std::optional<FilesByName> files_;
};

/// When a file's content last changed; the far future if that cannot be known.
std::int64_t modified_unix_s(const std::filesystem::path& path);

/// When a recording was made: the start that its header gives, or if that is 0, its file's last change.
inline std::int64_t recording_unix_s(std::int64_t started_unix_s, const std::filesystem::path& path) {
  return started_unix_s != 0 ? started_unix_s : modified_unix_s(path);
}

}  // namespace headroom
