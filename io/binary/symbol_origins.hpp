#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "io/binary/elf_file.hpp"

// What the symbol table alone tells of where a function comes from.

namespace headroom {

/// "(int, double) const" for a C++ symbol, with or without a clone's suffix; else empty.
std::string parameters_of(std::string_view symbol);

/// The source files under which the symbol table lists its local functions.
class SymbolUnits {
 public:
  explicit SymbolUnits(const ElfFile& file);

  /// Such as "heat.c", or "heat.c #2" for the second of that name. Empty for a function that other units can
  /// call, and if the table does not say.
  std::string unit_of(const FunctionSymbol& function) const;

 private:
  struct Unit {
    std::string_view name;
    unsigned number = 0;
  };

  std::map<std::uint64_t, Unit> by_address_;
  std::map<std::string_view, unsigned> count_of_name_;
};

}  // namespace headroom
