#include "io/recording/elf_headers.hpp"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/text/hex_text.hpp"

namespace headroom::recording {
namespace {

constexpr std::uint64_t most_table_bytes = 1 << 20;

std::string build_id_among(std::string_view notes, std::uint64_t alignment) {
  const std::uint64_t mask = alignment == 8 ? 7 : 3;
  for (Elf64_Nhdr note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::uint64_t start = (sizeof note + note.n_namesz + mask) & ~mask;
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID &&
        notes.substr(sizeof note, note.n_namesz) == std::string_view("GNU\0", 4)) {
      return hex_text(notes.substr(start, note.n_descsz));
    }
    notes.remove_prefix(std::min<std::uint64_t>((start + note.n_descsz + mask) & ~mask, notes.size()));
  }
  return {};
}

}  // namespace

template <class Entry>
std::vector<Entry> ElfHeaders::entries(std::uint64_t offset, std::uint64_t count) const {
  const std::string bytes = read_(offset, std::min(count, most_table_bytes) * sizeof(Entry));
  std::vector<Entry> result(bytes.size() / sizeof(Entry));
  std::copy_n(bytes.data(), result.size() * sizeof(Entry), reinterpret_cast<char*>(result.data()));
  return result;
}

template <class Header, class Segment, class Section, class Dynamic>
void ElfHeaders::read_tables() {
  const auto table_at = [&](std::uint64_t offset, std::uint64_t size) {
    return read_(offset, std::min(size, most_table_bytes));
  };
  const Header header = entries<Header>(0, 1).at(0);
  for (const Segment& segment : entries<Segment>(header.e_phoff, header.e_phnum)) {
    if (segment.p_type == PT_LOAD)
      segments_.push_back(
          {segment.p_vaddr, segment.p_offset, segment.p_filesz, (segment.p_flags & PF_X) != 0});
    if (segment.p_type == PT_INTERP) needs_loader_ = true;
    if (segment.p_type == PT_NOTE && build_id_.empty())
      build_id_ = build_id_among(table_at(segment.p_offset, segment.p_filesz), segment.p_align);
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const Dynamic& entry : entries<Dynamic>(segment.p_offset, segment.p_filesz / sizeof(Dynamic)))
      is_library_ = is_library_ || entry.d_tag == DT_SONAME;
  }
  const std::vector<Section> sections = entries<Section>(header.e_shoff, header.e_shnum);
  if (header.e_shstrndx >= sections.size()) return;
  const std::string names =
      table_at(sections[header.e_shstrndx].sh_offset, sections[header.e_shstrndx].sh_size);
  for (const Section& section : sections) {
    if (section.sh_type == SHT_NOBITS || section.sh_name >= names.size()) continue;
    constexpr std::size_t longest_name = 64;
    const std::string name = names.substr(section.sh_name, longest_name);
    sections_[name.substr(0, name.find('\0'))] = {section.sh_addr, section.sh_offset, section.sh_size,
                                                  (section.sh_flags & SHF_EXECINSTR) != 0,
                                                  (section.sh_flags & SHF_COMPRESSED) != 0};
  }
  // Go's linker leaves the note out of the segments.
  if (const Part note = section(".note.gnu.build-id"); build_id_.empty())
    build_id_ = build_id_among(table_at(note.file_offset, note.size), 4);
}

std::optional<ElfHeaders> ElfHeaders::of(Reader read) {
  constexpr char byte_order = std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;
  const std::string start = read(0, sizeof(Elf64_Ehdr));
  if (start.size() < sizeof(Elf64_Ehdr) || !start.starts_with(ELFMAG) || start[EI_DATA] != byte_order)
    return std::nullopt;
  ElfHeaders elf(std::move(read));
  if (start[EI_CLASS] == ELFCLASS32) {
    elf.read_tables<Elf32_Ehdr, Elf32_Phdr, Elf32_Shdr, Elf32_Dyn>();
  } else {
    elf.read_tables<Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, Elf64_Dyn>();
  }
  return elf;
}

std::optional<ElfHeaders> ElfHeaders::at(const std::filesystem::path& path) {
  if (std::error_code unreachable; !std::filesystem::is_regular_file(path, unreachable)) return std::nullopt;
  try {
    return of([file = std::make_shared<InputFile>(path)](std::uint64_t offset, std::uint64_t count) {
      return file->read(offset, count);
    });
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const std::out_of_range&) {
    return std::nullopt;  // cut short between two reads
  }
}

ElfHeaders::Part ElfHeaders::section(const std::string& name) const {
  const auto found = sections_.find(name);
  return found == sections_.end() ? Part{} : found->second;
}

}  // namespace headroom::recording
