#include "io/file/paths.hpp"

#include <algorithm>
#include <cstring>

namespace headroom {

namespace fs = std::filesystem;

fs::path entry_path(const fs::path& path) {
  std::error_code failure;
  const fs::path absolute = fs::absolute(path, failure);
  const fs::path folder = fs::weakly_canonical(absolute.parent_path(), failure);
  return (failure ? absolute : folder / absolute.filename()).lexically_normal();
}

std::vector<fs::path> link_chain(const fs::path& path) {
  constexpr std::size_t most_links = 40;  // as the kernel follows
  std::vector chain{entry_path(path)};
  for (std::error_code no_link; chain.size() <= most_links;) {
    const fs::path target = fs::read_symlink(chain.back(), no_link);
    if (no_link) break;
    chain.push_back(entry_path(chain.back().parent_path() / target));
  }
  return chain;
}

std::vector<fs::path> entries_by_name(const fs::path& folder) {
  std::vector<fs::path> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  }
  std::ranges::sort(
      entries, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return entries;
}

}  // namespace headroom
