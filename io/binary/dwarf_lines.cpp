#include "io/binary/dwarf_lines.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>

#include <algorithm>

namespace headroom {

// The layout is that of DWARF 5, section 6.2.4.
LineTable::LineTable(const DwarfUnit& unit)
    : program_(unit.file->sections().line, unit.root.number(dw::DW_AT_stmt_list)), encoding_(unit.encoding) {
  encoding_.offset_bytes = program_.enter_table();
  encoding_.version = static_cast<unsigned>(program_.number(2));
  if (encoding_.version < 2 || encoding_.version > 5) program_.fail("a line table is not of DWARF 2 to 5");
  if (encoding_.version == 5) program_.skip(2);  // the sizes of addresses and segments
  const std::uint64_t header_bytes = program_.number(encoding_.offset_bytes);
  DwarfCursor header = program_;
  header.end_after(header_bytes);
  program_.skip(header_bytes);

  instruction_bytes_ = header.byte();
  header.skip(encoding_.version >= 4 ? 2
                                     : 1);  // operations in an instruction, and whether rows are statements
  const int base = header.byte();
  line_base_ = base < 128 ? base : base - 256;
  line_range_ = header.byte();
  const std::size_t opcode_base = header.byte();
  if (instruction_bytes_ == 0 || line_range_ == 0 || opcode_base == 0)
    header.fail("a parameter of a line table is 0");
  operand_counts_ = {header.skip(opcode_base - 1), opcode_base - 1};

  if (encoding_.version == 5) {
    folders_ = read_files(unit, header);
    files_ = read_files(unit, header);
  } else {
    folders_.emplace_back();
    for (std::string_view name; !(name = header.text()).empty();) folders_.push_back({name});
    files_.emplace_back();
    for (std::string_view name; !(name = header.text()).empty();) {
      files_.push_back({name, header.uleb()});
      header.uleb();  // time
      header.uleb();  // size
    }
  }
  if (std::ranges::any_of(files_, [&](const File& file) { return file.folder >= folders_.size(); }))
    header.fail("a file is in a folder that is not listed");
}

std::vector<LineTable::File> LineTable::read_files(const DwarfUnit& unit, DwarfCursor& cursor) const {
  std::vector<DwarfValue> fields(cursor.byte());
  for (DwarfValue& field : fields)
    field = {static_cast<std::uint16_t>(cursor.uleb()), static_cast<std::uint16_t>(cursor.uleb())};
  const std::uint64_t count = cursor.uleb();
  if (count > cursor.left()) cursor.fail("more files are announced than there is room for");
  std::vector<File> files(count);
  for (File& file : files) {
    for (const DwarfValue& field : fields) {
      const DwarfValue value = encoding_.read(cursor, field);
      if (field.attribute == dw::DW_LNCT_path) file.name = unit.text_of(value, unit.file->sections().line);
      if (field.attribute == dw::DW_LNCT_directory_index) file.folder = value.number;
    }
    if (!file.name.data()) cursor.fail("a file has no name");
  }
  return files;
}

void LineTable::check_file(std::uint64_t number) const {
  if (number >= files_.size()) program_.fail("a file is used that this line table does not list");
}

std::string LineTable::path_of(std::uint64_t number, std::string_view unit_folder) const {
  check_file(number);
  const File& file = files_[number];
  if (file.name.empty()) return {};
  const bool is_in_unit_folder = encoding_.version == 5 && file.folder == 0;
  llvm::SmallString<256> path(is_in_unit_folder ? "" : unit_folder);
  for (const std::string_view part : {folders_[file.folder].name, file.name}) {
    if (part.starts_with('/')) path.clear();
    if (!part.empty()) llvm::sys::path::append(path, part);
  }
  llvm::sys::path::remove_dots(path);
  return path.str().str();
}

std::vector<LineSequence> LineTable::read_sequences() const {
  constexpr DwarfLine first_row{.address = 0, .file = 1, .line = 1};
  const auto opcode_base = static_cast<unsigned>(operand_counts_.size() + 1);
  std::vector<LineSequence> sequences;
  std::vector<DwarfLine> rows;
  DwarfLine row = first_row;
  const auto advance = [&](std::uint64_t instructions) { row.address += instructions * instruction_bytes_; };
  const auto add_row = [&] {
    check_file(row.file);
    // Of the rows for one address, the last counts.
    if (!rows.empty() && rows.back().address == row.address) rows.pop_back();
    rows.push_back(row);
  };
  DwarfCursor cursor = program_;
  while (cursor.left() > 0) {
    const unsigned opcode = cursor.byte();
    if (opcode >= opcode_base) {
      advance((opcode - opcode_base) / line_range_);
      row.line += static_cast<unsigned>(line_base_) + (opcode - opcode_base) % line_range_;
      add_row();
      continue;
    }
    switch (opcode) {
      case dw::DW_LNS_extended_op: {
        const std::uint64_t length = cursor.uleb();
        DwarfCursor operands = cursor;
        operands.end_after(length);
        cursor.skip(length);
        const std::uint8_t kind = operands.byte();
        if (kind == dw::DW_LNE_set_address) row.address = operands.number(encoding_.address_bytes);
        if (kind != dw::DW_LNE_end_sequence) break;
        if (!std::ranges::is_sorted(rows, {}, &DwarfLine::address))
          std::ranges::stable_sort(rows, {}, &DwarfLine::address);
        if (!rows.empty()) sequences.push_back({rows, row.address});
        rows.clear();
        row = first_row;
        break;
      }
      case dw::DW_LNS_copy:
        add_row();
        break;
      case dw::DW_LNS_advance_pc:
        advance(cursor.uleb());
        break;
      case dw::DW_LNS_advance_line:
        row.line += static_cast<unsigned>(cursor.sleb());
        break;
      case dw::DW_LNS_set_file:
        row.file = static_cast<unsigned>(cursor.uleb());
        break;
      case dw::DW_LNS_const_add_pc:
        advance((255 - opcode_base) / line_range_);
        break;
      case dw::DW_LNS_fixed_advance_pc:
        row.address += cursor.number(2);
        break;
      default:
        for (int left = static_cast<std::uint8_t>(operand_counts_[opcode - 1]); left > 0; --left)
          cursor.uleb();
    }
  }
  if (!rows.empty()) cursor.fail("a line table breaks off");
  return sequences;
}

}  // namespace headroom
