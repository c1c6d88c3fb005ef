#pragma once

#include <map>
#include <memory>
#include <string>

#include "io/binary/dwarf_units.hpp"
#include "io/binary/elf_file.hpp"

// Only for source files of this folder.

namespace headroom {

/// What -gsplit-dwarf left out of the binary for one unit.
struct SplitUnit {
  std::shared_ptr<const ElfImage> image;
  std::unique_ptr<DwarfFile> file;
  const DwarfUnit* unit = nullptr;
  std::string suffix;  ///< after the binary's name, of a copy of `image` that is found again
};

bool is_skeleton(const DwarfUnit& unit);

/// Finds split units by their ids: in the binary's .dwp files, in a copy beside it, where they were built,
/// and in the folders of its DebugFiles.
class SplitUnitFinder {
 public:
  explicit SplitUnitFinder(const ElfFile& binary) : binary_(binary) {}

  /// Throws DwarfError.
  SplitUnit find(const DwarfUnit& skeleton);

 private:
  struct Package {
    std::shared_ptr<const ElfImage> image;
    DwarfSections sections;
  };

  const Package& package_at(const std::string& path);

  const ElfFile& binary_;
  std::map<std::string, Package> packages_;
  std::map<std::string, std::string> package_problems_;
};

}  // namespace headroom
