#include "io/binary/elf_image.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>
#include <lzma.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "analysis/base/error.hpp"
#include "io/binary/llvm_errors.hpp"
#include "io/file/input_file.hpp"

namespace headroom {
namespace {

namespace elf = llvm::ELF;

std::string architecture_name(std::uint16_t machine) {
  if (machine == elf::EM_X86_64) return "x86_64";
  if (machine == elf::EM_AARCH64) return "aarch64";
  return elf::convertEMachineToArchName(machine).lower();
}

std::vector<ElfSegment> read_segments(const auto& file) {
  std::vector<ElfSegment> segments;
  for (const auto& header : value_or_empty(file.program_headers())) {
    if (header.p_type != elf::PT_LOAD) continue;
    segments.push_back({header.p_vaddr, header.p_offset, header.p_filesz, (header.p_flags & elf::PF_X) != 0});
  }
  return segments;
}

std::vector<ElfSection> read_sections(const auto& file, bool& is_damaged) {
  const auto checked = [&](auto result) {
    is_damaged |= !result;
    return value_or_empty(std::move(result));
  };
  std::vector<ElfSection> sections;
  for (const auto& header : checked(file.sections())) {
    ElfSection section{checked(file.getSectionName(header)), header.sh_addr, header.sh_size,
                       header.sh_entsize};
    if (header.sh_type != elf::SHT_NOBITS)
      section.bytes = llvm::toStringRef(checked(file.getSectionContents(header)));
    section.is_code = (header.sh_flags & elf::SHF_EXECINSTR) != 0;
    section.is_compressed = (header.sh_flags & elf::SHF_COMPRESSED) != 0;
    sections.push_back(section);
  }
  return sections;
}

bool has_elf_header(std::string_view bytes) {
  return bytes.size() >= sizeof(elf::Elf64_Ehdr) && bytes.starts_with(elf::ElfMagic);
}

/// Empty if the data are damaged, or inflate to more than `most_bytes`.
std::string inflated_xz(std::string_view packed, std::uint64_t most_bytes) {
  constexpr std::uint64_t most_memory_bytes = 256 << 20;  // four times what `xz -9` needs
  std::string bytes;
  for (std::uint64_t room = 16 * packed.size();; room *= 4) {
    bytes.resize(std::min(room, most_bytes));
    std::uint64_t memory_bytes = most_memory_bytes;
    std::size_t read = 0;
    std::size_t written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory_bytes, 0, nullptr, reinterpret_cast<const std::uint8_t*>(packed.data()), &read, packed.size(),
        reinterpret_cast<std::uint8_t*>(bytes.data()), &written, bytes.size());
    if (result == LZMA_BUF_ERROR && room < most_bytes) continue;
    bytes.resize(result == LZMA_OK ? written : 0);
    return bytes;
  }
}

/// LLVM's own checks miss an end that overflows, and it makes none for the dynamic segment.
bool lies_within(const auto& file, std::uint64_t offset, std::uint64_t size) {
  return offset <= file.getBufSize() && size <= file.getBufSize() - offset && offset % 4 == 0;
}

std::string read_build_id(const auto& file) {
  std::string build_id;
  const auto search = [&](const auto& header, std::uint64_t offset, std::uint64_t size,
                          std::size_t alignment) {
    if (!lies_within(file, offset, size)) return;
    llvm::Error damage = llvm::Error::success();
    for (const auto& note : file.notes(header, damage)) {
      if (note.getType() == elf::NT_GNU_BUILD_ID && note.getName() == elf::ELF_NOTE_GNU)
        build_id = llvm::toHex(note.getDesc(std::max<std::size_t>(alignment, 4)), /*LowerCase=*/true);
    }
    llvm::consumeError(std::move(damage));
  };
  for (const auto& header : value_or_empty(file.sections()))
    if (header.sh_type == elf::SHT_NOTE)
      search(header, header.sh_offset, header.sh_size, header.sh_addralign);
  for (const auto& header : value_or_empty(file.program_headers()))
    if (header.p_type == elf::PT_NOTE && build_id.empty())
      search(header, header.p_offset, header.p_filesz, header.p_align);
  return build_id;
}

/// Old linkers do not mark a position-independent program; it has an interpreter and no library name.
bool is_program(const auto& file) {
  if (file.getHeader().e_type != elf::ET_DYN) return file.getHeader().e_type == elf::ET_EXEC;
  for (const auto& header : value_or_empty(file.program_headers())) {
    if (header.p_type == elf::PT_DYNAMIC && (!lies_within(file, header.p_offset, header.p_filesz) ||
                                             header.p_offset % sizeof header.p_offset != 0))
      return false;
  }
  bool has_library_name = false;
  for (const auto& entry : value_or_empty(file.dynamicEntries())) {
    if (entry.getTag() == elf::DT_FLAGS_1 && (entry.getVal() & elf::DF_1_PIE)) return true;
    has_library_name |= entry.getTag() == elf::DT_SONAME;
  }
  const auto is_interpreter = [](const auto& header) { return header.p_type == elf::PT_INTERP; };
  return !has_library_name && std::ranges::any_of(value_or_empty(file.program_headers()), is_interpreter);
}

void add_code_symbols(const auto& file, const auto& table, std::vector<CodeSymbol>& symbols) {
  const auto sections = value_or_empty(file.sections());
  const llvm::StringRef names = value_or_empty(file.getStringTableForSymtab(table));
  for (const auto& symbol : value_or_empty(file.symbols(&table))) {
    const unsigned type = symbol.getType();
    if (type != elf::STT_FUNC && type != elf::STT_GNU_IFUNC && type != elf::STT_NOTYPE) continue;
    if (symbol.st_shndx >= sections.size()) continue;
    const auto& section = sections[symbol.st_shndx];
    if (!(section.sh_flags & elf::SHF_EXECINSTR)) continue;
    const llvm::StringRef name = value_or_empty(symbol.getName(names));
    // Arm's $x and $d only tell code from data.
    if (name.empty() || name.starts_with("$") || name.starts_with(".L")) continue;
    symbols.push_back({name, symbol.st_value, symbol.st_size, section.sh_addr + section.sh_size,
                       symbol.getBinding() == elf::STB_WEAK, symbol.getBinding() == elf::STB_GLOBAL});
  }
}

}  // namespace

void ElfImage::with_elf(const auto& read) const {
  using namespace llvm::object;
  const auto read_as = [&](auto file) { read(llvm::cantFail(std::move(file))); };
  if (pointer_bytes_ == 8)
    is_little_endian_ ? read_as(ELF64LEFile::create(contents_)) : read_as(ELF64BEFile::create(contents_));
  else
    is_little_endian_ ? read_as(ELF32LEFile::create(contents_)) : read_as(ELF32BEFile::create(contents_));
}

ElfImage::ElfImage(const std::filesystem::path& path) : path_(path) {
  const InputFile file(path);
  if (!has_elf_header(file.read(0, sizeof(elf::Elf64_Ehdr))))
    throw InputError("{} is not an ELF file; expected a compiled program or shared library", path.string());
  mapping_ = file.map();
  contents_ = {static_cast<const char*>(mapping_.get()), file.size()};
  read_tables();
}

std::optional<ElfImage> ElfImage::at(const std::filesystem::path& path) {
  if (std::error_code unreachable; !std::filesystem::is_regular_file(path, unreachable)) return std::nullopt;
  try {
    return ElfImage(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool ElfImage::equals(const ElfImage& other) const {
  if (std::error_code gone; std::filesystem::equivalent(path_, other.path_, gone)) return true;
  constexpr std::size_t step_bytes = 1 << 20;
  bool is_equal = contents_.size() == other.contents_.size();
  for (std::size_t offset = 0; is_equal && offset < contents_.size(); offset += step_bytes) {
    const std::array pieces{contents_.substr(offset, step_bytes), other.contents_.substr(offset, step_bytes)};
    is_equal = pieces[0] == pieces[1];
    // Most of a large file is never needed again.
    for (const std::string_view piece : pieces)
      ::madvise(const_cast<char*>(piece.data()), piece.size(), MADV_DONTNEED);
  }
  return is_equal;
}

std::optional<ElfImage> ElfImage::embedded_image() const {
  const std::string_view packed = section(".gnu_debugdata").bytes;
  if (packed.empty()) return std::nullopt;
  const auto bytes = std::make_shared<std::string>(inflated_xz(packed, highest_inflation * contents_.size()));
  if (!has_elf_header(*bytes)) {
    throw InputError("the symbols in .gnu_debugdata of {} are damaged. Copy or install that file again",
                     path_.string());
  }
  ElfImage image;
  image.path_ = path_;
  image.mapping_ = bytes;
  image.contents_ = *bytes;
  image.read_tables();
  return image;
}

void ElfImage::read_tables() {
  pointer_bytes_ = contents_[elf::EI_CLASS] == elf::ELFCLASS32 ? 4 : 8;
  is_little_endian_ = contents_[elf::EI_DATA] != elf::ELFDATA2MSB;
  with_elf([&](const auto& file) {
    architecture_ = architecture_name(file.getHeader().e_machine);
    build_id_ = read_build_id(file);
    is_executable_ = is_program(file);
    is_relocatable_ = file.getHeader().e_type == elf::ET_REL;
    segments_ = read_segments(file);
    sections_ = read_sections(file, is_damaged_);
  });
}

ElfSection ElfImage::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? ElfSection{} : *found;
}

std::string_view ElfImage::bytes_at(std::uint64_t address) const {
  for (const ElfSegment& segment : segments_) {
    const std::uint64_t skipped = address - segment.address;
    if (skipped < segment.file_size && segment.file_offset + skipped < contents_.size())
      return contents_.substr(segment.file_offset + skipped, segment.file_size - skipped);
  }
  return {};
}

std::vector<CodeSymbol> ElfImage::code_symbols() const {
  std::vector<CodeSymbol> symbols;
  with_elf([&](const auto& file) {
    for (const unsigned type : {elf::SHT_SYMTAB, elf::SHT_DYNSYM}) {
      for (const auto& section : value_or_empty(file.sections()))
        if (section.sh_type == type) add_code_symbols(file, section, symbols);
    }
  });
  return symbols;
}

std::map<std::uint64_t, LoadedPointer> ElfImage::loaded_pointers(std::uint64_t begin,
                                                                 std::uint64_t end) const {
  std::map<std::uint64_t, LoadedPointer> pointers;
  with_elf([&](const auto& file) {
    const auto sections = value_or_empty(file.sections());
    for (const auto& section : sections) {
      if (section.sh_type != elf::SHT_RELA || !(section.sh_flags & elf::SHF_ALLOC)) continue;
      if (section.sh_link >= sections.size()) continue;
      const auto& table = sections[section.sh_link];
      const auto symbols = value_or_empty(file.symbols(&table));
      const llvm::StringRef names = value_or_empty(file.getStringTableForSymtab(table));
      for (const auto& relocation : value_or_empty(file.relas(section))) {
        if (relocation.r_offset < begin || relocation.r_offset >= end) continue;
        LoadedPointer& pointer = pointers[relocation.r_offset];
        const std::size_t symbol = relocation.getSymbol(/*isMips64EL=*/false);
        if (symbol != 0 && symbol < symbols.size())
          pointer.symbol = value_or_empty(symbols[symbol].getName(names));
        pointer.address = static_cast<std::uint64_t>(relocation.r_addend);
      }
    }
  });
  return pointers;
}

}  // namespace headroom
