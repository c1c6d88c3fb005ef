#include "io/file/search_folders.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "analysis/base/error.hpp"

namespace headroom {

namespace fs = std::filesystem;

SearchFolders::SearchFolders(std::vector<std::string> folders) : folders_(std::move(folders)) {
  for (const std::string& folder : folders_) {
    if (!fs::is_directory(folder)) throw InputError("--search {}: no such folder", folder);
  }
}

const SearchFolders::FilesByName& SearchFolders::files() {
  if (files_) return *files_;
  constexpr std::size_t most_entries = 500'000;
  files_.emplace();
  for (const std::string& folder : folders_) {
    std::vector<fs::path> found;
    std::size_t entries = 0;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
      if (++entries > most_entries)
        throw InputError("--search {} holds over {} files; name the folders inside it that matter", folder,
                         most_entries);
      if (std::error_code broken_link; entry.is_regular_file(broken_link)) found.push_back(entry.path());
    }
    std::ranges::sort(found);
    for (fs::path& path : found) (*files_)[path.filename().string()].push_back(std::move(path));
  }
  return *files_;
}

std::vector<fs::path> SearchFolders::files_named(const std::string& name) {
  const auto found = files().find(name);
  return found == files().end() ? std::vector<fs::path>() : found->second;
}

std::int64_t modified_unix_s(const fs::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_mtime : INT64_MAX;
}

}  // namespace headroom
