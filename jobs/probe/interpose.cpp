#include "jobs/probe/interpose.hpp"

#include <link.h>

namespace headroom::probe {
namespace {

/// The symbols that a loaded binary exports, as the ELF specification and its GNU extensions lay them out.
class ExportedSymbols {
 public:
  explicit ExportedSymbols(const dl_phdr_info& binary) : base_(binary.dlpi_addr) {
    for (std::size_t index = 0; index < binary.dlpi_phnum; ++index) {
      if (binary.dlpi_phdr[index].p_type != PT_DYNAMIC) continue;
      for (const auto* tag = at<ElfW(Dyn)>(base_ + binary.dlpi_phdr[index].p_vaddr); tag->d_tag != DT_NULL;
           ++tag) {
        // The loader has added the base to the addresses, unless the section is read-only.
        const std::uintptr_t address = tag->d_un.d_ptr < base_ ? base_ + tag->d_un.d_ptr : tag->d_un.d_ptr;
        if (tag->d_tag == DT_SYMTAB) symbols_ = at<ElfW(Sym)>(address);
        if (tag->d_tag == DT_STRTAB) names_ = at<char>(address);
        if (tag->d_tag == DT_VERSYM) versions_ = at<ElfW(Versym)>(address);
        if (tag->d_tag == DT_GNU_HASH) gnu_hash_ = at<std::uint32_t>(address);
        if (tag->d_tag == DT_HASH) hash_ = at<std::uint32_t>(address);
      }
    }
  }

  /// Its default version, or one that is kept for old programs; 0 if the binary has none.
  std::uintptr_t function(const char* name, bool is_obsolete) const {
    return gnu_hash_ ? function_by_gnu_hash(name, is_obsolete)
           : hash_   ? function_by_hash(name, is_obsolete)
                     : 0;
  }

 private:
  template <class Item>
  static const Item* at(std::uintptr_t address) {
    return reinterpret_cast<const Item*>(address);  // NOLINT(performance-no-int-to-ptr): the loader's numbers
  }

  /// Compares by itself, because a sanitizer's strcmp may not be ready yet.
  bool is_function(std::uint32_t index, const char* name, bool is_obsolete) const {
    constexpr unsigned obsolete_version = 0x8000;
    const ElfW(Sym)& symbol = symbols_[index];
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC ||
        is_obsolete != (versions_ && (versions_[index] & obsolete_version) != 0))
      return false;
    for (const char* own = names_ + symbol.st_name; *own == *name; ++own, ++name) {
      if (*name == '\0') return true;
    }
    return false;
  }

  /// The table: the number of buckets, the first hashed symbol, the words of a filter, a shift; the filter;
  /// each bucket's first symbol; and a word for each symbol, which is odd for the last of its bucket.
  std::uintptr_t function_by_gnu_hash(const char* name, bool is_obsolete) const {
    std::uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter)
      hash = hash * 33 + static_cast<unsigned char>(*letter);
    const std::uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(ElfW(Addr)) / sizeof *gnu_hash_);
    const std::uint32_t* chains = buckets + gnu_hash_[0];
    for (std::uint32_t index = gnu_hash_[0] == 0 ? 0 : buckets[hash % gnu_hash_[0]]; index != 0; ++index) {
      if (is_function(index, name, is_obsolete)) return base_ + symbols_[index].st_value;
      if (chains[index - gnu_hash_[1]] % 2 != 0) break;
    }
    return 0;
  }

  /// The table: the numbers of buckets and of symbols; each bucket's first symbol; and each symbol's next.
  std::uintptr_t function_by_hash(const char* name, bool is_obsolete) const {
    std::uint32_t hash = 0;
    for (const char* letter = name; *letter != '\0'; ++letter) {
      hash = (hash << 4) + static_cast<unsigned char>(*letter);
      hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fff'ffff;
    }
    const std::uint32_t* chains = hash_ + 2 + hash_[0];
    for (std::uint32_t index = hash_[0] == 0 ? 0 : hash_[2 + hash % hash_[0]]; index != 0;
         index = chains[index]) {
      if (is_function(index, name, is_obsolete)) return base_ + symbols_[index].st_value;
    }
    return 0;
  }

  std::uintptr_t base_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const ElfW(Versym) * versions_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* hash_ = nullptr;
};

}  // namespace

void* NextFunction::look_up() {
  struct Search {
    const char* name;
    bool is_obsolete;
    bool is_past_probe;
    std::uintptr_t found;
  } search{name_, false, false, 0};
  const auto visit = [](dl_phdr_info* binary, std::size_t, void* data) {
    auto& [name, is_obsolete, is_past_probe, found] = *static_cast<Search*>(data);
    if (is_past_probe) found = ExportedSymbols(*binary).function(name, is_obsolete);
    is_past_probe = is_past_probe || binary->dlpi_addr == reinterpret_cast<std::uintptr_t>(&__ehdr_start);
    return found != 0 ? 1 : 0;
  };
  ::dl_iterate_phdr(visit, &search);
  // A probe that was built with an older libc wraps functions, such as __xstat, that a newer one has retired.
  if (search.found == 0) ::dl_iterate_phdr(visit, &(search = {name_, true, false, 0}));
  void* function = reinterpret_cast<void*>(search.found);  // NOLINT(performance-no-int-to-ptr): as above
  address_.store(function, std::memory_order_relaxed);
  return function;
}

}  // namespace headroom::probe
