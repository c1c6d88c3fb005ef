#include "io/binary/binaries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "io/binary/debug_search.hpp"
#include "io/file/paths.hpp"
#include "io/file/privacy.hpp"
#include "io/probe/probe_file.hpp"
#include "io/recording/layout.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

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

bool have_same_contents(const ElfFile& one, const ElfFile& other) {
  return one.debug_files().original == other.debug_files().original && one.image().equals(other.image()) &&
         (one.debug_files().separate.empty() || one.debug_image().equals(other.debug_image()));
}

}  // namespace

Binary::Place Binary::place_at(std::uint64_t address) {
  const FunctionSymbol*& function = function_at_[address];
  if (!function) {
    std::optional<FunctionSymbol> symbol = address == no_function ? std::nullopt : elf->function_at(address);
    function =
        symbol ? &functions_.try_emplace(symbol->begin, *symbol).first->second : &functions_[no_function];
  }
  return {function, function->begin == no_function ? no_function : address};
}

Binary::Place Binary::place_of_offset(std::uint64_t file_offset) {
  if (elf) return place_at(elf->address_of_offset(file_offset).value_or(no_function));
  const auto added = functions_.find(file_offset);
  return added == functions_.end() ? place_at(no_function) : Place{&added->second, file_offset};
}

std::uint64_t Binary::add_function(const std::string& symbol) {
  const std::uint64_t offset = std::hash<std::string>{}(symbol) >> 1;
  functions_.try_emplace(offset, offset, offset + 1, symbol);
  return offset;
}

const FoundBinary& Binaries::find(const MappedFile& file, const fs::path& recording_folder,
                                  std::int64_t recorded_unix_s) {
  const bool goes_by_name = file.is_on_disk() && file.build_id.empty();
  Paths unchanged;
  if (goes_by_name) unchanged = {file.path, recording_folder / file.base_name()};
  std::erase_if(unchanged, [&](const fs::path& path) { return modified_unix_s(path) > recorded_unix_s; });
  const std::tuple key(recording_folder.string(), file.path, file.build_id,
                       goes_by_name ? file.end_offset : 0, unchanged);
  if (const auto known = found_.find(key); known != found_.end()) return known->second;
  return found_
      .emplace(key, !file.is_on_disk() ? add({.name = file.path})
                    : goes_by_name     ? by_name(file, recording_folder, unchanged)
                                       : by_build_id(file, recording_folder))
      .first->second;
}

FoundBinary Binaries::by_build_id(const MappedFile& file, const fs::path& folder) {
  SampledModule module{.name = file.base_name(), .build_id = file.build_id};
  std::optional<ElfImage> image;
  const auto look_among = [&](const Paths& candidates, bool checks_name = false) {
    for (auto path = candidates.begin(); !image && path != candidates.end(); ++path) {
      if (checks_name && !may_be_binary(*path)) continue;
      const auto [known, is_new] = build_ids_.try_emplace(*path);
      if (!is_new && !is_same_build(known->second, file.build_id)) continue;
      image = ElfImage::at(*path);
      if (image) known->second = image->build_id();
      if (!is_same_build(known->second, file.build_id)) image.reset();
    }
  };
  look_among({recording::binary_path(folder, file.build_id)});
  if (!image) look_among(search_.files_named(module.name));
  if (!image) look_among({file.path, folder / module.name, perf_cache_path(file.build_id)});
  if (!image) {
    for (const auto& [name, paths] : search_.files()) look_among(paths, true);
  }
  if (!image) look_among(entries_by_name(folder), true);
  if (!image) {
    module.problem = fmt::format(
        "{} {} (build-id {})", file.path,
        build_ids_[file.path].empty() ? "was not found" : "is no longer the build that ran", file.build_id);
  }
  return add(std::move(module), std::move(image), file.path);
}

FoundBinary Binaries::by_name(const MappedFile& file, const fs::path& folder, const Paths& unchanged) {
  SampledModule module{.name = file.base_name()};
  std::optional<ElfImage> image;
  const auto fits = [&](const fs::path& path) {
    image = ElfImage::at(path);
    if (image && !fits_mapping(*image, file)) image.reset();
    return image.has_value();
  };
  if (!fits(recording::unidentified_binary_path(folder, file.path))) {
    Paths candidates = search_.files_named(module.name);
    std::error_code missing;
    std::erase_if(candidates, [&](const fs::path& path) { return fs::equivalent(path, file.path, missing); });
    candidates.insert(candidates.end(), unchanged.begin(), unchanged.end());
    const char* problem = std::ranges::any_of(candidates, fits) ? "has no build-id in the recording"
                          : fs::exists(file.path, missing)      ? "has changed since the recording"
                                                                : "was not found";
    module.problem = fmt::format("{} {}", file.path, problem);
  }
  if (image) module.build_id = image->build_id();
  return add(std::move(module), std::move(image), file.path);
}

FoundBinary Binaries::add(SampledModule module, std::optional<ElfImage> image, const std::string& original) {
  std::optional<ElfFile> elf;
  if (image) {
    module.binary = image->path();
    module.debug_files =
        elf.emplace(with_debug_files(std::move(*image), original, search_.files())).debug_files();
  }
  // The results hold the names and instructions of binaries. Our own probe is no secret, wherever it lies.
  for (const std::string& file :
       {module.binary, module.debug_files.separate, module.debug_files.supplement}) {
    if (!file.empty() && module.name != probe::library_name) privacy_of_inputs().add(file);
  }
  // A stripped copy has the build-id of its original, but not its size.
  const ModuleId id = std::hash<std::string>{}(fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}\n{}", module.name, module.build_id.empty() ? module.binary : module.build_id,
      size_or_zero(module.binary), size_or_zero(module.debug_files.separate),
      size_or_zero(module.debug_files.supplement), module.debug_files.packages.size(), module.problem));
  return {module, keep(id, module, std::move(elf))};
}

Binary& Binaries::open(ModuleId id, const SampledModule& module) {
  return of_run_.contains(id) ? at(id) : keep(id, module, ElfFile(module.binary, module.debug_files));
}

Binary& Binaries::keep(ModuleId id, const SampledModule& module, std::optional<ElfFile> elf) {
  if (of_run_.contains(id)) return at(id);
  const auto earlier = of_run_before_.find(id);
  const bool is_known =
      earlier != of_run_before_.end() && (!elf || have_same_contents(*earlier->second->elf, *elf));
  return *(of_run_[id] =
               is_known ? earlier->second : std::make_shared<Binary>(id, module.name, std::move(elf)));
}

void Binaries::end_run() {
  found_.clear();
  of_run_before_ = std::exchange(of_run_, {});
}

}  // namespace headroom
