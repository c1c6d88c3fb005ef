#pragma once

#include <cstdint>
#include <memory>

#include "analysis/code/loop.hpp"
#include "analysis/code/source_place.hpp"
#include "io/binary/elf_file.hpp"

namespace headroom {

/// The DWARF of a binary, which must outlive it. A compile unit is read when an address in it is first asked
/// for; parts that are missing or damaged read as absent, and set CompileUnit::problem. The text in a
/// SourcePlace is valid as long as this object.
class DebugInfo {
 public:
  explicit DebugInfo(const ElfFile& file);
  ~DebugInfo();

  InlineStack stack_at(std::uint64_t address);
  /// Where the function that holds `address` is defined.
  SourcePlace declaration_at(std::uint64_t address);
  CompileUnit unit_at(std::uint64_t address);

 private:
  class Dwarf;

  Dwarf& dwarf();

  const ElfFile& file_;
  std::unique_ptr<Dwarf> dwarf_;
};

}  // namespace headroom
