#include "stages/binary_finder.hpp"

#include <algorithm>
#include <cstdlib>

#include "analysis/base/error.hpp"
#include "io/binary/debug_search.hpp"
#include "io/binary/elf_image.hpp"
#include "io/binary/spin_wait.hpp"
#include "io/file/paths.hpp"
#include "io/recording/layout.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

std::optional<ElfImage> image_at(const fs::path& path) {
  if (std::error_code unreachable; !fs::is_regular_file(path, unreachable)) return std::nullopt;
  try {
    return ElfImage(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Old versions of perf pad a short build-id with zeros.
bool is_same_build(const std::string& found, const std::string& recorded) {
  return !found.empty() && recorded.starts_with(found) &&
         recorded.find_first_not_of('0', found.size()) == std::string::npos;
}

/// Whether the file's code ends where the mapping did, to the page.
bool fits_mapping(const ElfImage& image, const MappedFile& file) {
  const std::uint64_t page_bytes = image.architecture() == "x86_64" ? 4096 : 65536;
  return std::ranges::any_of(image.segments(), [&](const ElfSegment& segment) {
    const std::uint64_t end = segment.file_offset + segment.file_size;
    // Where the code comes first, the loader maps it with the length of the whole library.
    return segment.is_code && end <= file.end_offset &&
           (segment.file_offset == 0 || file.end_offset - end < page_bytes);
  });
}

bool may_be_binary(const fs::path& path) {
  std::error_code ignored;
  const bool is_executable =
      (fs::status(path, ignored).permissions() & fs::perms::owner_exec) != fs::perms::none;
  const std::string name = path.filename().string();
  return path.extension() != ".debug" &&
         (is_executable || !path.has_extension() || name.find(".so") != std::string::npos);
}

fs::path perf_cache_path(const std::string& build_id) {
  const char* home = std::getenv("HOME");
  if (!home || build_id.size() < 3) return {};
  return fs::path(home) / ".debug/.build-id" / build_id.substr(0, 2) / build_id.substr(2) / "elf";
}

std::uintmax_t size_or_zero(const std::string& path) { return path.empty() ? 0 : fs::file_size(path); }

}  // namespace

perf::CallFrames* FoundBinary::call_frames() {
  if (elf && !opened_call_frames) opened_call_frames = std::make_unique<perf::CallFrames>(module.binary);
  return opened_call_frames.get();
}

bool FoundBinary::has_spin_wait(const FunctionSymbol& function) {
  const auto [known, is_new] = known_spin_waits.try_emplace(function.begin);
  if (is_new) known->second = has_spin_wait_instruction(*elf, function);
  return known->second;
}

FoundBinary& BinaryFinder::find(const MappedFile& file, const fs::path& recording_folder,
                                std::int64_t recorded_unix_s) {
  if (!file.is_on_disk()) return open({.name = file.path});
  if (file.build_id.empty()) return open(by_name(file, recording_folder, recorded_unix_s));
  FoundBinary*& found = found_by_build_id_[{recording_folder, file.path, file.build_id}];
  if (!found) found = &open(by_build_id(file, recording_folder));
  return *found;
}

const std::string& BinaryFinder::build_id_at(const fs::path& path) {
  const auto [entry, is_new] = build_ids_.try_emplace(path);
  if (is_new) {
    if (const auto image = image_at(path)) entry->second = image->build_id();
  }
  return entry->second;
}

SampledModule BinaryFinder::by_build_id(const MappedFile& file, const fs::path& folder) {
  SampledModule module{.name = file.base_name(), .build_id = file.build_id};
  const auto first_match = [&](const std::vector<fs::path>& candidates, bool checks_name = false) {
    const auto found = std::ranges::find_if(candidates, [&](const fs::path& path) {
      return (!checks_name || may_be_binary(path)) && is_same_build(build_id_at(path), file.build_id);
    });
    return found == candidates.end() ? "" : found->string();
  };
  std::string& binary = module.binary = first_match({recording::binary_path(folder, file.build_id)});
  if (binary.empty()) binary = first_match(search_.files_named(module.name));
  if (binary.empty()) binary = first_match({file.path, folder / module.name, perf_cache_path(file.build_id)});
  if (binary.empty()) {
    for (auto named = search_.files().begin(); binary.empty() && named != search_.files().end(); ++named)
      binary = first_match(named->second, true);
  }
  if (binary.empty()) binary = first_match(entries_by_name(folder), true);
  if (binary.empty()) {
    module.problem = fmt::format(
        "{} {} (build-id {})", file.path,
        build_id_at(file.path).empty() ? "was not found" : "is no longer the build that ran", file.build_id);
    return module;
  }
  module.debug_files = find_debug_files(binary, file.path, search_.files());
  return module;
}

SampledModule BinaryFinder::by_name(const MappedFile& file, const fs::path& folder,
                                    std::int64_t recorded_unix_s) {
  SampledModule module{.name = file.base_name()};
  const auto take = [&](const fs::path& path) {
    const std::optional<ElfImage> image = image_at(path);
    if (!image || !fits_mapping(*image, file)) return false;
    module = {module.name, image->build_id(), path, find_debug_files(path, file.path, search_.files())};
    return true;
  };
  if (take(recording::unidentified_binary_path(folder, file.path))) return module;

  std::vector<fs::path> candidates = search_.files_named(module.name);
  std::error_code missing;
  std::erase_if(candidates, [&](const fs::path& path) { return fs::equivalent(path, file.path, missing); });
  for (const fs::path& path : {fs::path(file.path), folder / module.name}) {
    if (modified_unix_s(path) <= recorded_unix_s) candidates.push_back(path);
  }
  const char* problem = std::ranges::any_of(candidates, take) ? "has no build-id in the recording"
                        : fs::exists(file.path, missing)      ? "has changed since the recording"
                                                              : "was not found";
  module.problem = fmt::format("{} {}", file.path, problem);
  return module;
}

FoundBinary& BinaryFinder::open(SampledModule module) {
  const auto [entry, is_new] = binaries_.try_emplace(module);
  FoundBinary& found = entry->second;
  if (!is_new) return found;
  if (!module.binary.empty()) found.elf.emplace(module.binary, module.debug_files);
  // A stripped copy has the build-id of its original, but not its size.
  found.id = std::hash<std::string>{}(fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}\n{}", module.name, module.build_id.empty() ? module.binary : module.build_id,
      size_or_zero(module.binary), size_or_zero(module.debug_files.separate),
      size_or_zero(module.debug_files.supplement), module.debug_files.packages.size(), module.problem));
  found.module = std::move(module);
  return found;
}

}  // namespace headroom
