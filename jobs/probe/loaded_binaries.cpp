#include "jobs/probe/loaded_binaries.hpp"

namespace headroom::probe {

const ElfW(Phdr) * segment_at(const dl_phdr_info& binary, std::uintptr_t address, unsigned type) {
  for (const ElfW(Phdr) & segment : std::span(binary.dlpi_phdr, binary.dlpi_phnum)) {
    if (segment.p_type == type && address - binary.dlpi_addr - segment.p_vaddr < segment.p_memsz)
      return &segment;
  }
  return nullptr;
}

DynamicSection::DynamicSection(const dl_phdr_info& binary) : base_(binary.dlpi_addr) {
  for (const ElfW(Phdr) & segment : std::span(binary.dlpi_phdr, binary.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* tag = at_address<ElfW(Dyn)>(base_ + segment.p_vaddr); tag->d_tag != DT_NULL; ++tag) {
      // The loader has added the base to the addresses, unless the section is read-only.
      const std::uintptr_t address = tag->d_un.d_ptr < base_ ? base_ + tag->d_un.d_ptr : tag->d_un.d_ptr;
      if (tag->d_tag == DT_SYMTAB) symbols_ = at_address<ElfW(Sym)>(address);
      if (tag->d_tag == DT_STRTAB) names_ = at_address<char>(address);
      if (tag->d_tag == DT_VERSYM) versions_ = at_address<ElfW(Versym)>(address);
      if (tag->d_tag == DT_GNU_HASH) gnu_hash_ = at_address<std::uint32_t>(address);
      if (tag->d_tag == DT_HASH) hash_ = at_address<std::uint32_t>(address);
      if (tag->d_tag == DT_RELA) relocations_ = at_address<ElfW(Rela)>(address);
      if (tag->d_tag == DT_RELASZ) relocation_count_ = tag->d_un.d_val / sizeof *relocations_;
      if (tag->d_tag == DT_RELACOUNT) relative_count_ = tag->d_un.d_val;
    }
  }
}

const ElfW(Versym) * DynamicSection::version_of(const char* name) const {
  const std::uint32_t index = find(name, STT_FUNC, false);
  return index != 0 && versions_ ? versions_ + index : nullptr;
}

std::span<const ElfW(Rela)> DynamicSection::relocations() const {
  return std::span(relocations_, relocation_count_).subspan(relative_count_);
}

std::uint32_t DynamicSection::find(const char* name, unsigned type, bool is_obsolete) const {
  const Wanted wanted{name, type, is_obsolete};
  return gnu_hash_ ? find_by_gnu_hash(wanted) : hash_ ? find_by_hash(wanted) : 0;
}

/// The table: the number of buckets, the first hashed symbol, the words of a filter, a shift; the filter;
/// each bucket's first symbol; and a word for each symbol, which is odd for the last of its bucket.
std::uint32_t DynamicSection::find_by_gnu_hash(const Wanted& wanted) const {
  std::uint32_t hash = 5381;
  for (const char* letter = wanted.name; *letter != '\0'; ++letter)
    hash = hash * 33 + static_cast<unsigned char>(*letter);
  const std::uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(ElfW(Addr)) / sizeof *gnu_hash_);
  const std::uint32_t* chains = buckets + gnu_hash_[0];
  for (std::uint32_t index = gnu_hash_[0] == 0 ? 0 : buckets[hash % gnu_hash_[0]]; index != 0; ++index) {
    if (is_wanted(index, wanted)) return index;
    if (chains[index - gnu_hash_[1]] % 2 != 0) break;
  }
  return 0;
}

/// The table: the numbers of buckets and of symbols; each bucket's first symbol; and each symbol's next.
std::uint32_t DynamicSection::find_by_hash(const Wanted& wanted) const {
  std::uint32_t hash = 0;
  for (const char* letter = wanted.name; *letter != '\0'; ++letter) {
    hash = (hash << 4) + static_cast<unsigned char>(*letter);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fff'ffff;
  }
  const std::uint32_t* chains = hash_ + 2 + hash_[0];
  for (std::uint32_t index = hash_[0] == 0 ? 0 : hash_[2 + hash % hash_[0]]; index != 0;
       index = chains[index]) {
    if (is_wanted(index, wanted)) return index;
  }
  return 0;
}

/// Compares by itself, because a sanitizer's strcmp may not be ready yet.
bool DynamicSection::is_wanted(std::uint32_t index, const Wanted& wanted) const {
  const ElfW(Sym)& symbol = symbols_[index];
  if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != wanted.type ||
      wanted.is_obsolete != (versions_ && (versions_[index] & obsolete_version) != 0))
    return false;
  for (const char *own = name_of(symbol), *name = wanted.name; *own == *name; ++own, ++name) {
    if (*name == '\0') return true;
  }
  return false;
}

SymbolRange DynamicSection::range_of(std::uint32_t index) const {
  if (index == 0) return {};
  const std::uintptr_t begin = base_ + symbols_[index].st_value;
  return {begin, begin + symbols_[index].st_size};
}

}  // namespace headroom::probe
