#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace headroom {

/// The one spelling of a folder's entry, which need not exist: absolute, and without links or dots among the
/// folders. The entry itself may be a link.
std::filesystem::path entry_path(const std::filesystem::path& path);

/// The entry_path() of `path`, and then of each link's target in turn.
std::vector<std::filesystem::path> link_chain(const std::filesystem::path& path);

/// The entries of a folder that are not hidden, with numbers in names ordered by value.
std::vector<std::filesystem::path> entries_by_name(const std::filesystem::path& folder);

/// The kernel adds a mark to the path of a mapped or open file that has been removed or replaced.
constexpr std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view deleted_mark = " (deleted)";
  if (path.ends_with(deleted_mark)) path.remove_suffix(deleted_mark.size());
  return path;
}

}  // namespace headroom
