#include "jobs/record/file_sums.hpp"

#include <algorithm>
#include <ranges>

namespace headroom::jobs {

void FileSums::add_path(std::uint64_t name, std::string_view path) {
  constexpr std::size_t kept_files = 10'000;
  constexpr std::size_t most_files = 10 * kept_files;
  if (++paths_since_pruning_ == kept_files) keep_heaviest(kept_files, false);
  if (!files_.contains(name) && (path.empty() || files_.size() >= most_files)) return;
  File& file = files_[name];
  if (file.path.empty()) file.path = path;
  ++file.open_tallies;
}

void FileSums::add_tally(const probe::FileTally& tally) {
  const auto found = files_.find(tally.name);
  (found == files_.end() ? others_ : found->second.use) += tally.use;
  if (found != files_.end()) --found->second.open_tallies;
}

void FileSums::keep_heaviest(std::size_t count, bool is_final) {
  paths_since_pruning_ = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> weights_and_names;
  for (const auto& [name, file] : files_) {
    if (is_final || file.open_tallies <= 0) weights_and_names.emplace_back(file.use.weight(), name);
  }
  std::ranges::sort(weights_and_names, std::greater{});
  for (const auto& [weight, name] : weights_and_names | std::views::drop(count))
    others_ += files_.extract(name).mapped().use;
}

std::vector<probe::NamedFileUse> FileSums::finish() {
  constexpr std::size_t most_listed_files = 500;
  keep_heaviest(most_listed_files, true);
  std::vector<probe::NamedFileUse> listed;
  for (const auto& [name, file] : files_) {
    if (file.use.calls > 0) listed.push_back({file.path, file.use});
  }
  std::ranges::sort(listed, std::greater{},
                    [](const probe::NamedFileUse& file) { return file.use.weight(); });
  if (others_.calls > 0) listed.push_back({std::string(other_files_name), others_});
  return listed;
}

}  // namespace headroom::jobs
