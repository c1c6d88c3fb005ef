#include "jobs/probe/mpi_lookups.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <optional>

#include "jobs/probe/loaded_binaries.hpp"
#include "jobs/probe/mpi_functions.hpp"
#include "jobs/probe/system_call.hpp"

namespace headroom::probe {
namespace {

/// Lets `change` write to a part of a binary that may be read-only.
void change_binary(const dl_phdr_info& binary, std::uintptr_t begin, std::uintptr_t end, auto change) {
  const ElfW(Phdr)* segment = segment_at(binary, begin);
  const std::uintptr_t page_bytes = ::getauxval(AT_PAGESZ), page = begin / page_bytes * page_bytes;
  // The loader protects only the whole pages of what it has relocated.
  const bool is_relocated =
      segment_at(binary, begin, PT_GNU_RELRO) && segment_at(binary, page + page_bytes - 1, PT_GNU_RELRO);
  if ((segment->p_flags & PF_W) != 0 && !is_relocated) return change();
  const int protection = PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  if (system_call(SYS_mprotect, page, end - page, protection | PROT_WRITE) != 0) return;
  change();
  system_call(SYS_mprotect, page, end - page, protection);
}

/// The loader binds a reference without a version to a library's first version even if that is obsolete,
/// whereas dlsym passes over it. The profiling names stay, as tools look them up to pass calls on.
void hide_from_dlsym(const dl_phdr_info& probe, const std::optional<DynamicSection>& library) {
  constexpr ElfW(Versym) first_version = 2;
  const DynamicSection symbols(probe);
  std::array<std::uintptr_t, mpi_functions.size()> versions{};
  std::uintptr_t begin = UINTPTR_MAX, end = 0;
  for (std::size_t row = 0; row < versions.size(); ++row) {
    if (library && library->function(mpi_functions[row].name)) continue;
    versions[row] = reinterpret_cast<std::uintptr_t>(symbols.version_of(mpi_functions[row].name));
    if (versions[row] == 0) return;
    begin = std::min(begin, versions[row]);
    end = std::max(end, versions[row] + sizeof first_version);
  }
  if (end == 0) return;
  change_binary(probe, begin, end, [&] {
    for (const std::uintptr_t version : versions) {
      if (version != 0) *at_address<ElfW(Versym)>(version) = DynamicSection::obsolete_version | first_version;
    }
  });
}

bool is_name_of_mpi(const char* name) {
  if (*name == 'P') ++name;
  return name[0] == 'M' && name[1] == 'P' && name[2] == 'I' && name[3] == '_';
}

void clear_weak_references(const dl_phdr_info& binary) {
  const DynamicSection symbols(binary);
  for (const ElfW(Rela) & relocation : symbols.relocations()) {
    const ElfW(Sym)& symbol = symbols.symbol_of(relocation);
    if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) != STB_WEAK ||
        !is_name_of_mpi(symbols.name_of(symbol)))
      continue;
    const std::uintptr_t place = binary.dlpi_addr + relocation.r_offset;
    const char*& bound = *at_address<const char*>(place);
    if (bound >= &__ehdr_start && bound < &etext && !NextFunction(symbols.name_of(symbol)).address())
      change_binary(binary, place, place + sizeof bound, [&] { bound = nullptr; });
  }
}

}  // namespace

void hide_wrappers_without_function() {
  std::optional<DynamicSection> library;  // the last, since tools come before it
  any_loaded_binary([&](const dl_phdr_info& binary) {
    if (is_probe(binary)) return false;
    clear_weak_references(binary);
    if (const DynamicSection symbols(binary); symbols.function("MPI_Init")) library = symbols;
    return false;
  });
  any_loaded_binary([&](const dl_phdr_info& binary) {
    if (is_probe(binary)) hide_from_dlsym(binary, library);
    return is_probe(binary);
  });
}

}  // namespace headroom::probe
