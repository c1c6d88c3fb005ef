#pragma once

#include <link.h>

#include <cstdint>
#include <span>

#include "jobs/probe/interpose.hpp"

// The binaries of this process, as the ELF specification and its GNU extensions lay them out. Unlike dlsym,
// nothing here allocates, and it sees the libraries that were opened with RTLD_LOCAL.

namespace headroom::probe {

template <class Item>
Item* at_address(std::uintptr_t address) {
  return reinterpret_cast<Item*>(address);  // NOLINT(performance-no-int-to-ptr): the loader's numbers
}

/// Tests them in the order of loading, the program first, until one passes.
template <class Test>
bool any_loaded_binary(Test test) {
  const auto visit = [](dl_phdr_info* binary, std::size_t, void* data) {
    return (*static_cast<Test*>(data))(*binary) ? 1 : 0;
  };
  return ::dl_iterate_phdr(visit, &test) != 0;
}

inline bool is_probe(const dl_phdr_info& binary) {
  return binary.dlpi_addr == reinterpret_cast<std::uintptr_t>(&__ehdr_start);
}

/// Null if no segment of that type holds the address.
const ElfW(Phdr) * segment_at(const dl_phdr_info& binary, std::uintptr_t address, unsigned type = PT_LOAD);

/// Empty if the symbol is not defined.
struct SymbolRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  explicit operator bool() const { return begin != 0; }
  bool holds(std::uintptr_t address) const { return address >= begin && address < end; }
};

class DynamicSection {
 public:
  static constexpr ElfW(Versym) obsolete_version = 0x8000;

  explicit DynamicSection(const dl_phdr_info& binary);

  /// Its default version, or one that is kept for old programs.
  SymbolRange function(const char* name, bool is_obsolete = false) const {
    return range_of(find(name, STT_FUNC, is_obsolete));
  }
  SymbolRange variable(const char* name) const { return range_of(find(name, STT_OBJECT, false)); }
  /// Where the number of a function's version is stored; null if there is none.
  const ElfW(Versym) * version_of(const char* name) const;

  /// Those that name a symbol and that the loader applies at once.
  std::span<const ElfW(Rela)> relocations() const;
  const ElfW(Sym) & symbol_of(const ElfW(Rela) & relocation) const {
    return symbols_[ELF64_R_SYM(relocation.r_info)];
  }
  const char* name_of(const ElfW(Sym) & symbol) const { return names_ + symbol.st_name; }

 private:
  struct Wanted {
    const char* name;
    unsigned type;
    bool is_obsolete;
  };

  /// These three return an index in the symbols, or 0.
  std::uint32_t find(const char* name, unsigned type, bool is_obsolete) const;
  std::uint32_t find_by_gnu_hash(const Wanted& wanted) const;
  std::uint32_t find_by_hash(const Wanted& wanted) const;
  bool is_wanted(std::uint32_t index, const Wanted& wanted) const;
  SymbolRange range_of(std::uint32_t index) const;

  std::uintptr_t base_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const ElfW(Versym) * versions_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* hash_ = nullptr;
  const ElfW(Rela) * relocations_ = nullptr;
  std::size_t relocation_count_ = 0;
  std::size_t relative_count_ = 0;
};

}  // namespace headroom::probe
