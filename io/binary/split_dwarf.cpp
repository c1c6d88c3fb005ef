#include "io/binary/split_dwarf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "analysis/base/error.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<const ElfImage> open_split_file(const fs::path& path) {
  std::shared_ptr<const ElfImage> image;
  try {
    image = std::make_shared<ElfImage>(path);
  } catch (const InputError& error) {
    throw DwarfError(
        fmt::format("{}. It should hold debug information; build or copy it again", error.what()));
  }
  if (!has_dwarf_section(*image, "info.dwo")) throw DwarfError(damage_message(*image, "it has no units"));
  return image;
}

/// The parts of a package that belong to one unit; none if it is not in the index (DWARF 5, section 7.3.5).
std::optional<DwarfSections> parts_of_package(DwarfSections package, std::uint64_t id) {
  const DwarfSection index = package.cu_index;
  const auto number_at = [&](std::uint64_t offset, unsigned bytes) {
    return DwarfCursor(index, offset).number(bytes);
  };
  const bool is_dwarf_5 = number_at(0, 2) == 5;
  const std::uint64_t columns = number_at(4, 4);
  const std::uint64_t rows = number_at(8, 4);
  const std::uint64_t slots = number_at(12, 4);
  constexpr std::uint64_t ids = 16;
  const std::uint64_t row_numbers = ids + 8 * slots;
  const std::uint64_t kinds = row_numbers + 4 * slots;
  if (columns > 16 || kinds > index.bytes.size()) DwarfCursor(index, 0).fail("its counts are too high");

  std::uint64_t row = 0;
  for (std::uint64_t tries = 0, slot = id; tries < slots && row == 0; ++tries, slot += id >> 32 | 1) {
    slot &= slots - 1;
    const std::uint64_t number = number_at(row_numbers + 4 * slot, 4);
    if (number == 0) break;
    if (number_at(ids + 8 * slot, 8) == id) row = number;
  }
  if (row == 0) return std::nullopt;

  for (std::uint64_t column = 0; column < columns; ++column) {
    const std::uint64_t kind = number_at(kinds + 4 * column, 4);
    DwarfSection* section = kind == 1                 ? &package.info
                            : kind == 3               ? &package.abbrev
                            : kind == 6               ? &package.str_offsets
                            : kind == 8 && is_dwarf_5 ? &package.rnglists
                                                      : nullptr;
    if (!section) continue;
    const std::uint64_t cell = kinds + 4 * (row * columns + column);
    const std::uint64_t size = number_at(cell + 4 * rows * columns, 4);
    section->bytes = {DwarfCursor(*section, number_at(cell, 4)).skip(size), size};
  }
  return package;
}

SplitUnit split_unit_in(const std::shared_ptr<const ElfImage>& image, DwarfSections sections,
                        const DwarfUnit& skeleton, std::string suffix) {
  SplitUnit split{image, std::make_unique<DwarfFile>(std::move(sections), &skeleton), nullptr,
                  std::move(suffix)};
  const auto unit = std::ranges::find(split.file->units(), skeleton.dwo_id, &DwarfUnit::dwo_id);
  if (unit != split.file->units().end()) {
    split.unit = &*unit;
    return split;
  }
  if (!split.file->damage().empty()) throw DwarfError(split.file->damage());
  throw DwarfError(fmt::format("{} does not match the binary's id for it. Build both again, together",
                               image->path().string()));
}

}  // namespace

bool is_skeleton(const DwarfUnit& unit) {
  return unit.root.tag == dw::DW_TAG_skeleton_unit || unit.root.find(dw::DW_AT_dwo_name) ||
         unit.root.find(dw::DW_AT_GNU_dwo_name) || unit.dwo_id;
}

const SplitUnitFinder::Package& SplitUnitFinder::package_at(const std::string& path) {
  if (const auto known = packages_.find(path); known != packages_.end()) return known->second;
  if (const auto known = package_problems_.find(path); known != package_problems_.end())
    throw DwarfError(known->second);
  try {
    const std::shared_ptr<const ElfImage> image = open_split_file(path);
    return packages_.emplace(path, Package{image, DwarfSections(*image, ".dwo")}).first->second;
  } catch (const DwarfError& error) {
    package_problems_[path] = error.what();
    throw;
  }
}

SplitUnit SplitUnitFinder::find(const DwarfUnit& skeleton) {
  const fs::path name = skeleton.text_of(
      skeleton.root, skeleton.root.find(dw::DW_AT_dwo_name) ? dw::DW_AT_dwo_name : dw::DW_AT_GNU_dwo_name);
  if (name.empty() || !skeleton.dwo_id) skeleton.cursor_at(skeleton.begin).fail("a unit names no .dwo file");
  const DebugFiles& files = binary_.debug_files();
  std::string problem;
  const auto note = [&](std::string_view text) {
    if (problem.empty()) problem = text;
  };
  for (const std::string& path : files.packages) {
    try {
      const Package& package = package_at(path);
      if (auto parts = parts_of_package(package.sections, *skeleton.dwo_id))
        return split_unit_in(package.image, std::move(*parts), skeleton, ".dwp");
      note(
          fmt::format("{} lacks units of the binary, and their .dwo files are not at hand. Pack it again "
                      "from this build, with llvm-dwp for DWARF 5",
                      path));
    } catch (const DwarfError& error) {
      note(error.what());
    }
  }

  const std::string suffix = fmt::format(".{:016x}.dwo", *skeleton.dwo_id);
  const fs::path built = (skeleton.text_of(skeleton.root, dw::DW_AT_comp_dir) / name).lexically_normal();
  std::vector<fs::path> candidates{binary_.image().path().string() + suffix,
                                   skeleton.text_of(skeleton.root, dw::DW_AT_comp_dir) / name};
  for (const fs::path folder : files.dwo_folders) {
    if (name.is_relative() && name.has_parent_path()) candidates.push_back(folder / name);
    candidates.push_back(folder / name.filename());
  }
  // A build with -ffile-prefix-map does not record its root, which is mostly above the binary.
  if (built.is_relative() && !files.dwo_folders.empty()) {
    for (fs::path root = files.dwo_folders.front(); root.has_relative_path(); root = root.parent_path())
      candidates.push_back(root / built);
  }
  for (const fs::path& path : candidates) {
    if (std::error_code unreachable; !fs::is_regular_file(path, unreachable)) continue;
    try {
      const std::shared_ptr<const ElfImage> image = open_split_file(path);
      return split_unit_in(image, DwarfSections(*image, ".dwo"), skeleton, suffix);
    } catch (const DwarfError& error) {
      note(error.what());
    }
  }
  note(
      fmt::format("{}, which holds split debug information, was not found. Put it, or a .dwp file of the "
                  "binary's name, beside the binary or under a folder for 'analyze --search'",
                  built.string()));
  throw DwarfError(problem);
}

}  // namespace headroom
