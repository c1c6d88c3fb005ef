#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/binary/dwarf_units.hpp"

// Only for source files of this folder.

namespace headroom {

struct DwarfLine {
  std::uint64_t address = 0;
  unsigned file = 0;
  unsigned line = 0;
};

/// The rows for one run of code, by address. There is at least one.
struct LineSequence {
  std::vector<DwarfLine> rows;
  std::uint64_t end = 0;
};

/// The table of .debug_line that a unit names. Throws DwarfError.
class LineTable {
 public:
  /// Reads only the header. The unit must have a DW_AT_stmt_list, and outlive the table.
  explicit LineTable(const DwarfUnit& unit);

  /// Throws unless the table lists that file. Before DWARF 5, number 0 stands for none.
  void check_file(std::uint64_t number) const;
  /// `unit_folder` is where the compiler ran.
  std::string path_of(std::uint64_t number, std::string_view unit_folder) const;
  std::vector<LineSequence> read_sequences() const;

 private:
  struct File {
    std::string_view name;
    std::uint64_t folder = 0;
  };

  std::vector<File> read_files(const DwarfUnit& unit, DwarfCursor& cursor) const;

  DwarfCursor program_;
  DwarfEncoding encoding_;
  std::uint8_t instruction_bytes_ = 1;
  int line_base_ = 0;
  std::uint8_t line_range_ = 1;
  std::string_view operand_counts_;  ///< of the standard opcodes, from 1
  std::vector<File> folders_;
  std::vector<File> files_;
};

}  // namespace headroom
