#include "io/probe/needed_libraries.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <memory>

namespace headroom::probe {

std::vector<std::string> needed_libraries(const std::filesystem::path& binary) {
  elf_version(EV_CURRENT);
  const int file = ::open(binary.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return {};
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file, ELF_C_READ_MMAP, nullptr), &elf_end);
  elf_cntl(elf.get(), ELF_C_FDREAD);
  ::close(file);
  std::vector<std::string> names;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC) continue;
    GElf_Dyn entry;
    for (int index = 0; gelf_getdyn(elf_getdata(section, nullptr), index, &entry); ++index) {
      const char* name =
          entry.d_tag == DT_NEEDED ? elf_strptr(elf.get(), header.sh_link, entry.d_un.d_val) : nullptr;
      if (name) names.emplace_back(name);
    }
  }
  return names;
}

}  // namespace headroom::probe
