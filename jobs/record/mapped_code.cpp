#include "jobs/record/mapped_code.hpp"

#include <algorithm>

#include "io/file/paths.hpp"
#include "io/probe/probe_file.hpp"
#include "io/text/hex_text.hpp"

namespace headroom::jobs {
namespace {

bool is_probe(const MappedFile& file) { return file.base_name() == probe::library_name; }

}  // namespace

MappedCode::MappedCode() : files_{{.path = "[unknown]"}, {.path = std::string(truncated_stack_name)}} {}

CodeMapping MappedCode::add(std::uint32_t image, const probe::MappingBody& mapping, std::string path) {
  path.resize(without_deleted_mark(path).size());
  if (path.empty()) path = "//anon";
  const std::string_view id_bytes(mapping.build_id.data(), mapping.build_id.size());
  const std::string build_id =
      path.starts_with('/') ? hex_text(id_bytes.substr(0, mapping.build_id_bytes)) : "";
  const auto [entry, is_new] =
      file_indices_.try_emplace({path, build_id}, static_cast<std::uint32_t>(files_.size()));
  if (is_new) files_.push_back({path, build_id});
  MappedFile& file = files_[entry->second];
  file.end_offset = std::max(file.end_offset, mapping.file_offset + mapping.end - mapping.begin);

  auto next = mappings_.upper_bound({image, mapping.begin});
  while (next != mappings_.end() && next->first.first == image && next->second.begin < mapping.end)
    next = mappings_.erase(next);
  return mappings_[{image, mapping.end}] = {mapping.begin, mapping.end, mapping.file_offset, entry->second,
                                            mapping.frame_index};
}

void MappedCode::inherit(std::uint32_t image, std::uint32_t parent_image) {
  if (parent_image < image) parent_of_image_[image] = parent_image;
}

const CodeMapping* MappedCode::mapping_at(std::uint32_t image, std::uint64_t address) const {
  while (true) {
    const auto found = mappings_.upper_bound({image, address});
    if (found != mappings_.end() && found->first.first == image && found->second.begin <= address)
      return &found->second;
    const auto parent = parent_of_image_.find(image);
    if (parent == parent_of_image_.end()) return nullptr;
    image = parent->second;
  }
}

void MappedCode::note_sample(std::uint32_t image, std::string_view chain) {
  for (std::uint64_t address = 0; chain.size() >= sizeof address; chain.remove_prefix(sizeof address)) {
    chain.copy(reinterpret_cast<char*>(&address), sizeof address);
    if (const CodeMapping* mapping = mapping_at(image, address)) sampled_files_.insert(mapping->file);
  }
}

std::vector<MappedFile> MappedCode::sampled_files() const {
  std::vector<MappedFile> sampled;
  sampled.reserve(sampled_files_.size());
  for (const std::uint32_t file : sampled_files_) sampled.push_back(files_[file]);
  return sampled;
}

std::optional<Location> MappedCode::find(std::uint32_t image, std::uint64_t address) const {
  const CodeMapping* mapping = mapping_at(image, address);
  if (!mapping) return std::nullopt;
  return Location{mapping->file, address - mapping->begin + mapping->file_offset};
}

Location MappedCode::locate(std::uint32_t image, std::uint64_t address) const {
  const std::optional<Location> location = find(image, address);
  return location && !is_probe(files_[location->file]) ? *location : Location{unknown_file};
}

std::vector<Location> MappedCode::callers(std::uint32_t image, std::string_view chain) const {
  std::vector<Location> found;
  for (std::uint64_t address = 0; chain.size() >= sizeof address; chain.remove_prefix(sizeof address)) {
    chain.copy(reinterpret_cast<char*>(&address), sizeof address);
    const std::optional<Location> location = address == 0 ? std::nullopt : find(image, address - 1);
    found.push_back(location.value_or(Location{truncation_file}));
    if (!location) break;
  }
  return found;
}

}  // namespace headroom::jobs
