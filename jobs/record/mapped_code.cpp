#include "jobs/record/mapped_code.hpp"

#include <sstream>

#include "analysis/base/text.hpp"
#include "io/probe/probe_file.hpp"
#include "jobs/record/archive.hpp"

namespace headroom::jobs {
namespace {

bool is_probe(const MappedFile& file) { return file.base_name() == probe::library_name; }

}  // namespace

MappedCode::MappedCode() : files_{{.path = "[unknown]"}, {.path = std::string(truncated_stack_name)}} {}

std::uint32_t MappedCode::file_index(std::string path, const std::string& inode) {
  constexpr std::string_view deleted_mark = " (deleted)";
  const bool is_replaced = path.ends_with(deleted_mark);
  if (is_replaced) path.resize(path.size() - deleted_mark.size());
  if (path.empty()) path = "//anon";
  const auto [entry, is_new] =
      file_indices_.try_emplace({path, inode}, static_cast<std::uint32_t>(files_.size()));
  if (is_new) files_.push_back({path, is_replaced ? "" : build_id_of(path).value_or("")});
  return entry->second;
}

std::vector<CodeMapping> MappedCode::update(std::uint32_t image, std::string_view maps) {
  std::vector<CodeMapping> added;
  // A line is "begin-end permissions offset device inode path".
  for (const std::string& line : split(maps, '\n')) {
    const std::size_t permissions_at = line.find(' ') + 1;
    if (line.size() <= permissions_at + 2 || line[permissions_at + 2] != 'x') continue;
    std::istringstream words(line);
    CodeMapping mapping;
    char dash = 0;
    std::string permissions, device, inode, path;
    words >> std::hex >> mapping.begin >> dash >> mapping.end >> permissions >> mapping.file_offset >>
        device >> inode;
    std::getline(words >> std::ws, path);
    mapping.file = file_index(path, inode);

    auto next = mappings_.upper_bound({image, mapping.begin});
    const auto overlaps = [&] {
      return next != mappings_.end() && next->first.first == image && next->second.begin < mapping.end;
    };
    if (overlaps() && next->second == mapping) continue;
    while (overlaps()) next = mappings_.erase(next);
    mappings_[{image, mapping.end}] = mapping;
    MappedFile& file = files_[mapping.file];
    file.end_offset = std::max(file.end_offset, mapping.file_offset + mapping.end - mapping.begin);
    added.push_back(mapping);
  }
  return added;
}

std::optional<Location> MappedCode::find(std::uint32_t image, std::uint64_t address) const {
  const auto found = mappings_.upper_bound({image, address});
  if (found == mappings_.end() || found->first.first != image || address < found->second.begin)
    return std::nullopt;
  return Location{found->second.file, address - found->second.begin + found->second.file_offset};
}

Location MappedCode::locate(std::uint32_t image, std::uint64_t address) const {
  const std::optional<Location> location = find(image, address);
  return location && !is_probe(files_[location->file]) ? *location : Location{unknown_file};
}

MappedCode::Unwinding MappedCode::unwind(std::uint32_t image, const probe::Registers& registers,
                                         std::string_view stack) {
  constexpr std::size_t most_frames = 128;
  Unwinding result;
  auto frame = perf::FrameState::of_sample(
      probe::register_mask, {reinterpret_cast<const char*>(registers.data()), sizeof registers}, stack);
  perf::Unwound outcome = frame ? perf::Unwound::to_caller : perf::Unwound::stuck;
  for (std::size_t depth = 0; outcome == perf::Unwound::to_caller && depth < most_frames; ++depth) {
    const std::optional<Location> location = find(image, frame->pc - 1);
    result.met_unknown_code = !location;
    if (!location) break;
    const MappedFile& file = files_[location->file];
    if (!is_probe(file)) result.callers.push_back(*location);
    outcome =
        call_frames_.try_emplace(location->file, file.path).first->second.step(location->offset, *frame);
  }
  if (outcome != perf::Unwound::at_outermost_frame) result.callers.push_back({truncation_file});
  return result;
}

}  // namespace headroom::jobs
