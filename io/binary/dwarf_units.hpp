#pragma once

#include <llvm/BinaryFormat/Dwarf.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/code/loop.hpp"
#include "io/binary/dwarf_sections.hpp"

// The units and entries of .debug_info, in DWARF 2 to 5 with GNU's forms for dwz and split DWARF. Only for
// source files of this folder. Whatever meets damage throws DwarfError.
//
// The reader is our own because no library reads all that we need: LLVM cannot follow dwz's references and
// crashes on damage, and libdw cannot be told where a copy of a .dwo file lies.

namespace headroom {

namespace dw = llvm::dwarf;

class DwarfFile;

/// An attribute as it is encoded; its unit tells what that stands for.
struct DwarfValue {
  std::uint16_t attribute = 0;
  std::uint16_t form = 0;
  std::uint64_t number = 0;  ///< of DW_FORM_string, its offset in the section
};

/// How the values of a unit or a line table are laid out.
struct DwarfEncoding {
  unsigned version = 0;
  unsigned address_bytes = 0;
  unsigned offset_bytes = 0;

  /// `value` gives the attribute and the form, and for an implicit constant the number.
  DwarfValue read(DwarfCursor& cursor, DwarfValue value) const;
};

struct DwarfEntry {
  std::uint64_t offset = 0;
  std::uint64_t tag = 0;  ///< 0 ends a list of children
  bool has_children = false;
  std::vector<DwarfValue> values;

  const DwarfValue* find(std::uint16_t attribute) const;
  std::uint64_t number(std::uint16_t attribute) const;  ///< 0 if absent
};

/// Patterns of entries, in the order of their codes, which stand in place of the offsets.
using DwarfAbbreviations = std::vector<DwarfEntry>;

struct DwarfUnit {
  struct Reference {
    const DwarfUnit* unit = nullptr;
    std::uint64_t offset = 0;
  };

  const DwarfFile* file = nullptr;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  DwarfEncoding encoding;
  const DwarfAbbreviations* abbreviations = nullptr;
  DwarfEntry root;
  std::optional<std::uint64_t> dwo_id;  ///< pairs a skeleton with its split unit

  DwarfCursor cursor_at(std::uint64_t offset) const;
  /// Fills `entry`, whose memory is thus used again.
  void read_entry(DwarfCursor& cursor, DwarfEntry& entry) const;

  /// `section` is where the value was read.
  std::string_view text_of(const DwarfValue& value, const DwarfSection& section) const;
  /// Empty if absent.
  std::string_view text_of(const DwarfEntry& entry, std::uint16_t attribute) const;
  /// Without a unit if the attribute is absent, or refers to a type unit.
  Reference reference_of(const DwarfEntry& entry, std::uint16_t attribute) const;
  /// Entries can share lists, so the steps through them count against `steps_left`.
  std::vector<AddressRange> ranges_of(const DwarfEntry& entry, std::uint64_t& steps_left) const;
};

/// The units of one file, or of one unit's part of a .dwp file. Type units are left out.
class DwarfFile {
 public:
  /// A damaged unit is left out, and sets damage(). `skeleton` is given for split DWARF, and must outlive
  /// this.
  explicit DwarfFile(DwarfSections sections, const DwarfUnit* skeleton = nullptr);
  DwarfFile(const DwarfFile&) = delete;
  DwarfFile& operator=(const DwarfFile&) = delete;

  const DwarfSections& sections() const { return sections_; }
  const std::vector<DwarfUnit>& units() const { return units_; }
  const DwarfUnit* skeleton() const { return skeleton_; }
  /// The first that was met; empty if there is none.
  const std::string& damage() const { return damage_; }
  DwarfUnit::Reference entry_at(std::uint64_t offset) const;
  /// Far more steps than sound lists of ranges need.
  std::uint64_t most_steps() const;

  /// Without a file, `problem` is the error for each value that lies in it.
  void set_supplement(const DwarfFile* file, std::string problem);
  const DwarfFile& supplement() const;

 private:
  void read_unit(DwarfCursor& cursor, std::uint64_t begin, unsigned offset_bytes);
  const DwarfAbbreviations& abbreviations_at(std::uint64_t offset);

  DwarfSections sections_;
  const DwarfUnit* skeleton_;
  std::map<std::uint64_t, DwarfAbbreviations> abbreviations_;
  std::uint64_t abbreviation_steps_left_;
  std::vector<DwarfUnit> units_;
  std::string damage_;
  const DwarfFile* supplement_ = nullptr;
  std::string supplement_problem_;
};

}  // namespace headroom
