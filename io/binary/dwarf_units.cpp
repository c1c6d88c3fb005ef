#include "io/binary/dwarf_units.hpp"

#include <algorithm>
#include <utility>

namespace headroom {
namespace {

void take_step(std::uint64_t& steps_left, const DwarfCursor& cursor) {
  if (steps_left == 0) cursor.fail("its lists overlap far too often");
  --steps_left;
}

std::uint16_t read_code(DwarfCursor& cursor) {
  const std::uint64_t code = cursor.uleb();
  if (code > UINT16_MAX) cursor.fail("an attribute or form is out of range");
  return static_cast<std::uint16_t>(code);
}

std::uint64_t table_entry(const DwarfSection& section, std::uint64_t base, std::uint64_t index,
                          unsigned bytes) {
  DwarfCursor cursor(section, base);
  if (index >= cursor.left() / bytes) cursor.fail("an index is out of range");
  cursor.skip(index * bytes);
  return cursor.number(bytes);
}

/// A split unit has no addresses of its own.
const DwarfUnit& linked_unit(const DwarfUnit& unit) {
  return unit.file->skeleton() ? *unit.file->skeleton() : unit;
}

/// The size of the length that a table starts with.
unsigned length_bytes(const DwarfUnit& unit) { return unit.encoding.offset_bytes == 8 ? 12 : 4; }

std::uint64_t indexed_address(const DwarfUnit& unit, std::uint64_t index) {
  const DwarfUnit& linked = linked_unit(unit);
  return table_entry(linked.file->sections().addr,
                     linked.root.number(dw::DW_AT_addr_base) + linked.root.number(dw::DW_AT_GNU_addr_base),
                     index, linked.encoding.address_bytes);
}

std::optional<std::uint64_t> address_of(const DwarfUnit& unit, const DwarfValue& value) {
  switch (value.form) {
    case dw::DW_FORM_addr:
      return value.number;
    case dw::DW_FORM_addrx:
    case dw::DW_FORM_addrx1:
    case dw::DW_FORM_addrx2:
    case dw::DW_FORM_addrx3:
    case dw::DW_FORM_addrx4:
    case dw::DW_FORM_GNU_addr_index:
      return indexed_address(unit, value.number);
    case dw::DW_FORM_LLVM_addrx_offset:
      return indexed_address(unit, value.number >> 32) + (value.number & UINT32_MAX);
    default:
      return std::nullopt;
  }
}

std::uint64_t low_pc_of(const DwarfUnit& unit, const DwarfEntry& entry) {
  const DwarfValue* low = entry.find(dw::DW_AT_low_pc);
  const std::optional<std::uint64_t> address = low ? address_of(unit, *low) : 0;
  if (!address) unit.cursor_at(entry.offset).fail("an address has the form of something else");
  return *address;
}

/// .debug_ranges, before DWARF 5.
std::vector<AddressRange> read_range_pairs(const DwarfUnit& unit, std::uint64_t offset,
                                           std::uint64_t& steps_left) {
  const DwarfUnit& linked = linked_unit(unit);
  if (&linked != &unit) offset += linked.root.number(dw::DW_AT_GNU_ranges_base);
  DwarfCursor cursor(linked.file->sections().ranges, offset);
  const unsigned bytes = unit.encoding.address_bytes;
  const std::uint64_t sets_base = UINT64_MAX >> (64 - 8 * bytes);
  std::vector<AddressRange> ranges;
  for (std::uint64_t base = low_pc_of(linked, linked.root);;) {
    take_step(steps_left, cursor);
    const std::uint64_t begin = cursor.number(bytes);
    const std::uint64_t end = cursor.number(bytes);
    if (begin == 0 && end == 0) return ranges;
    if (begin == sets_base)
      base = end;
    else
      ranges.push_back({base + begin, base + end});
  }
}

DwarfCursor range_list_cursor(const DwarfUnit& unit, const DwarfValue& value) {
  // GCC before version 11 left the lists of a split unit in the binary.
  const DwarfUnit& holder = unit.file->sections().rnglists.bytes.empty() ? linked_unit(unit) : unit;
  const DwarfSection& section = holder.file->sections().rnglists;
  if (value.form != dw::DW_FORM_rnglistx) return {section, value.number};
  const std::uint64_t base =
      holder.file->skeleton() ? length_bytes(unit) + 8 : holder.root.number(dw::DW_AT_rnglists_base);
  return {section, base + table_entry(section, base, value.number, unit.encoding.offset_bytes)};
}

/// .debug_rnglists (DWARF 5, section 2.17.3).
std::vector<AddressRange> read_range_list(const DwarfUnit& unit, DwarfCursor cursor,
                                          std::uint64_t& steps_left) {
  const auto read_address = [&](bool is_indexed) {
    return is_indexed ? indexed_address(unit, cursor.uleb()) : cursor.number(unit.encoding.address_bytes);
  };
  std::vector<AddressRange> ranges;
  std::uint64_t base = low_pc_of(linked_unit(unit), linked_unit(unit).root);
  bool is_discarded = false;  // by the linker, which leaves 0 or -1 for the address
  for (;;) {
    take_step(steps_left, cursor);
    switch (const std::uint8_t kind = cursor.byte()) {
      case dw::DW_RLE_end_of_list:
        return ranges;
      case dw::DW_RLE_base_address:
      case dw::DW_RLE_base_addressx:
        base = read_address(kind == dw::DW_RLE_base_addressx);
        is_discarded = base == 0 || base == UINT64_MAX;
        break;
      case dw::DW_RLE_offset_pair: {
        const std::uint64_t begin = base + cursor.uleb();
        const std::uint64_t end = base + cursor.uleb();
        if (!is_discarded) ranges.push_back({begin, end});
        break;
      }
      case dw::DW_RLE_start_end:
      case dw::DW_RLE_startx_endx: {
        const std::uint64_t begin = read_address(kind == dw::DW_RLE_startx_endx);
        ranges.push_back({begin, read_address(kind == dw::DW_RLE_startx_endx)});
        break;
      }
      case dw::DW_RLE_start_length:
      case dw::DW_RLE_startx_length: {
        const std::uint64_t begin = read_address(kind == dw::DW_RLE_startx_length);
        ranges.push_back({begin, begin + cursor.uleb()});
        break;
      }
      default:
        cursor.fail("an unknown kind of range");
    }
  }
}

std::uint64_t read_number(DwarfCursor& cursor, const DwarfValue& value, const DwarfEncoding& encoding) {
  const auto skipped = [&](std::uint64_t bytes) {
    cursor.skip(bytes);
    return bytes;
  };
  using namespace dw;
  // clang-format off
  switch (value.form) {
    case DW_FORM_implicit_const:
      return value.number;
    case DW_FORM_flag_present:
      return 1;
    case DW_FORM_data1: case DW_FORM_flag: case DW_FORM_ref1: case DW_FORM_strx1: case DW_FORM_addrx1:
      return cursor.byte();
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2:
      return cursor.number(2);
    case DW_FORM_strx3: case DW_FORM_addrx3:
      return cursor.number(3);
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_ref_sup4: case DW_FORM_strx4: case DW_FORM_addrx4:
      return cursor.number(4);
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sup8: case DW_FORM_ref_sig8:
      return cursor.number(8);
    case DW_FORM_addr:
      return cursor.number(encoding.address_bytes);
    case DW_FORM_ref_addr:
      return cursor.number(encoding.version == 2 ? encoding.address_bytes : encoding.offset_bytes);
    case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_strp_sup: case DW_FORM_sec_offset:
    case DW_FORM_GNU_strp_alt: case DW_FORM_GNU_ref_alt:
      return cursor.number(encoding.offset_bytes);
    case DW_FORM_udata: case DW_FORM_ref_udata: case DW_FORM_strx: case DW_FORM_addrx: case DW_FORM_loclistx:
    case DW_FORM_rnglistx: case DW_FORM_GNU_str_index: case DW_FORM_GNU_addr_index:
      return cursor.uleb();
    case DW_FORM_sdata:
      return static_cast<std::uint64_t>(cursor.sleb());
    case DW_FORM_LLVM_addrx_offset: {
      const std::uint64_t index = cursor.uleb();
      return index << 32 | cursor.number(4);
    }
    case DW_FORM_string: {
      const std::uint64_t offset = cursor.offset();
      cursor.text();
      return offset;
    }
    case DW_FORM_data16:
      return skipped(16);
    case DW_FORM_block1:
      return skipped(cursor.byte());
    case DW_FORM_block2:
      return skipped(cursor.number(2));
    case DW_FORM_block4:
      return skipped(cursor.number(4));
    case DW_FORM_block: case DW_FORM_exprloc:
      return skipped(cursor.uleb());
    default:
      cursor.fail("a value has an unknown form");
  }
  // clang-format on
}

}  // namespace

DwarfValue DwarfEncoding::read(DwarfCursor& cursor, DwarfValue value) const {
  if (value.form == dw::DW_FORM_indirect) value.form = read_code(cursor);
  value.number = read_number(cursor, value, *this);
  return value;
}

const DwarfValue* DwarfEntry::find(std::uint16_t attribute) const {
  for (const DwarfValue& value : values)
    if (value.attribute == attribute) return &value;
  return nullptr;
}

std::uint64_t DwarfEntry::number(std::uint16_t attribute) const {
  const DwarfValue* value = find(attribute);
  return value ? value->number : 0;
}

DwarfCursor DwarfUnit::cursor_at(std::uint64_t offset) const {
  DwarfCursor cursor(file->sections().info, 0);
  cursor.end_after(end);
  cursor.skip(offset);
  return cursor;
}

void DwarfUnit::read_entry(DwarfCursor& cursor, DwarfEntry& entry) const {
  const std::uint64_t offset = cursor.offset();
  const std::uint64_t code = cursor.uleb();
  static const DwarfEntry no_more_children;
  const DwarfEntry* pattern = &no_more_children;
  if (code != 0) {
    // Compilers count their codes up from 1.
    const auto found = code <= abbreviations->size() && (*abbreviations)[code - 1].offset == code
                           ? abbreviations->begin() + static_cast<std::ptrdiff_t>(code - 1)
                           : std::ranges::lower_bound(*abbreviations, code, {}, &DwarfEntry::offset);
    if (found == abbreviations->end() || found->offset != code) cursor.fail("an entry has no abbreviation");
    pattern = &*found;
  }
  entry = *pattern;
  entry.offset = offset;
  for (DwarfValue& value : entry.values) value = encoding.read(cursor, value);
}

std::string_view DwarfUnit::text_of(const DwarfValue& value, const DwarfSection& section) const {
  const DwarfSections& sections = file->sections();
  switch (value.form) {
    case dw::DW_FORM_string:
      return DwarfCursor(section, value.number).text();
    case dw::DW_FORM_strp:
      return DwarfCursor(sections.str, value.number).text();
    case dw::DW_FORM_line_strp:
      return DwarfCursor(sections.line_str, value.number).text();
    case dw::DW_FORM_strp_sup:
    case dw::DW_FORM_GNU_strp_alt:
      return DwarfCursor(file->supplement().sections().str, value.number).text();
    case dw::DW_FORM_strx:
    case dw::DW_FORM_strx1:
    case dw::DW_FORM_strx2:
    case dw::DW_FORM_strx3:
    case dw::DW_FORM_strx4:
    case dw::DW_FORM_GNU_str_index: {
      const std::uint64_t base = file->skeleton() && encoding.version >= 5
                                     ? length_bytes(*this) + 4
                                     : root.number(dw::DW_AT_str_offsets_base);
      const std::uint64_t offset =
          table_entry(sections.str_offsets, base, value.number, encoding.offset_bytes);
      return DwarfCursor(sections.str, offset).text();
    }
    default:
      cursor_at(begin).fail("a string of this unit has the form of something else");
  }
}

std::string_view DwarfUnit::text_of(const DwarfEntry& entry, std::uint16_t attribute) const {
  const DwarfValue* value = entry.find(attribute);
  return value ? text_of(*value, file->sections().info) : std::string_view();
}

DwarfUnit::Reference DwarfUnit::reference_of(const DwarfEntry& entry, std::uint16_t attribute) const {
  const DwarfValue* value = entry.find(attribute);
  if (!value || value->form == dw::DW_FORM_ref_sig8) return {};
  switch (value->form) {
    case dw::DW_FORM_ref1:
    case dw::DW_FORM_ref2:
    case dw::DW_FORM_ref4:
    case dw::DW_FORM_ref8:
    case dw::DW_FORM_ref_udata:
      return {this, begin + value->number};
    case dw::DW_FORM_ref_addr:
      return file->entry_at(value->number);
    case dw::DW_FORM_ref_sup4:
    case dw::DW_FORM_ref_sup8:
    case dw::DW_FORM_GNU_ref_alt:
      return file->supplement().entry_at(value->number);
    default:
      cursor_at(entry.offset).fail("a reference has the form of something else");
  }
}

std::vector<AddressRange> DwarfUnit::ranges_of(const DwarfEntry& entry, std::uint64_t& steps_left) const {
  if (const DwarfValue* list = entry.find(dw::DW_AT_ranges)) {
    return encoding.version >= 5 ? read_range_list(*this, range_list_cursor(*this, *list), steps_left)
                                 : read_range_pairs(*this, list->number, steps_left);
  }
  const DwarfValue* high = entry.find(dw::DW_AT_high_pc);
  if (!high) return {};
  const std::uint64_t low = low_pc_of(*this, entry);
  return {{low, address_of(*this, *high).value_or(low + high->number)}};
}

DwarfFile::DwarfFile(DwarfSections sections, const DwarfUnit* skeleton)
    : sections_(std::move(sections)),
      skeleton_(skeleton),
      abbreviation_steps_left_(4 * sections_.abbrev.bytes.size() + 1000) {
  for (std::uint64_t next = 0; next < sections_.info.bytes.size();) {
    const std::uint64_t begin = std::exchange(next, UINT64_MAX);
    try {
      DwarfCursor cursor(sections_.info, begin);
      const unsigned offset_bytes = cursor.enter_table();
      if (cursor.left() == 0) cursor.fail("a unit is empty");
      next = cursor.offset() + cursor.left();
      read_unit(cursor, begin, offset_bytes);
    } catch (const DwarfError& error) {
      if (damage_.empty()) damage_ = error.what();
    }
  }
}

void DwarfFile::read_unit(DwarfCursor& cursor, std::uint64_t begin, unsigned offset_bytes) {
  DwarfUnit unit{.file = this, .begin = begin, .end = cursor.offset() + cursor.left()};
  DwarfEncoding& encoding = unit.encoding = {static_cast<unsigned>(cursor.number(2)), 0, offset_bytes};
  if (encoding.version < 2 || encoding.version > 5) cursor.fail("a unit is not of DWARF 2 to 5");
  const unsigned type = encoding.version == 5 ? cursor.byte() : unsigned{dw::DW_UT_compile};
  if (encoding.version == 5) encoding.address_bytes = cursor.byte();
  const std::uint64_t abbreviations = cursor.number(offset_bytes);
  if (encoding.version < 5) encoding.address_bytes = cursor.byte();
  if (encoding.address_bytes != 4 && encoding.address_bytes != 8) cursor.fail("an unknown size of addresses");
  if (type == dw::DW_UT_skeleton || type == dw::DW_UT_split_compile) unit.dwo_id = cursor.number(8);
  const bool is_for_type = type == dw::DW_UT_type || type == dw::DW_UT_split_type;
  if (is_for_type) cursor.skip(8 + offset_bytes);

  unit.abbreviations = &abbreviations_at(abbreviations);
  unit.read_entry(cursor, unit.root);
  const std::uint64_t tag = unit.root.tag;
  if (is_for_type && tag == dw::DW_TAG_type_unit) return;
  if (tag != dw::DW_TAG_compile_unit && tag != dw::DW_TAG_partial_unit && tag != dw::DW_TAG_skeleton_unit)
    cursor.fail("a unit does not start with its own entry");
  if (const DwarfValue* id = unit.root.find(dw::DW_AT_GNU_dwo_id)) unit.dwo_id = id->number;
  units_.push_back(std::move(unit));
}

const DwarfAbbreviations& DwarfFile::abbreviations_at(std::uint64_t offset) {
  constexpr std::size_t most_attributes = 256;
  if (const auto known = abbreviations_.find(offset); known != abbreviations_.end()) return known->second;
  DwarfAbbreviations table;
  DwarfCursor cursor(sections_.abbrev, offset);
  DwarfEntry pattern;
  while (cursor.left() > 0 && (pattern.offset = cursor.uleb()) != 0) {
    pattern.tag = cursor.uleb();
    const std::uint8_t children = cursor.byte();
    if (pattern.tag == 0 || children > 1) cursor.fail("an abbreviation is malformed");
    pattern.has_children = children == 1;
    for (pattern.values.clear();;) {
      take_step(abbreviation_steps_left_, cursor);
      DwarfValue value{read_code(cursor), read_code(cursor)};
      if (value.attribute == 0 && value.form == 0) break;
      if (value.attribute == 0 || pattern.values.size() == most_attributes)
        cursor.fail("an abbreviation is malformed");
      if (value.form == dw::DW_FORM_implicit_const) value.number = static_cast<std::uint64_t>(cursor.sleb());
      pattern.values.push_back(value);
    }
    table.push_back(pattern);
  }
  if (!std::ranges::is_sorted(table, {}, &DwarfEntry::offset))
    std::ranges::stable_sort(table, {}, &DwarfEntry::offset);
  return abbreviations_[offset] = std::move(table);
}

DwarfUnit::Reference DwarfFile::entry_at(std::uint64_t offset) const {
  const auto unit = std::ranges::upper_bound(units_, offset, {}, &DwarfUnit::end);
  if (unit != units_.end() && offset >= unit->root.offset) return {&*unit, offset};
  if (!damage_.empty()) throw DwarfError(damage_);
  DwarfCursor(sections_.info, offset).fail("a reference to this place finds no entry");
}

std::uint64_t DwarfFile::most_steps() const {
  const std::uint64_t bytes =
      sections_.info.bytes.size() + sections_.ranges.bytes.size() + sections_.rnglists.bytes.size();
  return 100'000 + bytes + (skeleton_ ? skeleton_->file->most_steps() : 0);
}

void DwarfFile::set_supplement(const DwarfFile* file, std::string problem) {
  supplement_ = file;
  supplement_problem_ = std::move(problem);
}

const DwarfFile& DwarfFile::supplement() const {
  if (supplement_) return *supplement_;
  throw DwarfError(supplement_problem_.empty()
                       ? damage_message(*sections_.info.image, "it refers to a file that it does not name")
                       : supplement_problem_);
}

}  // namespace headroom
