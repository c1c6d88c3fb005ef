#include "io/binary/dwarf_sections.hpp"

#include <fmt/core.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/Error.h>

#include <algorithm>
#include <cstdlib>

namespace headroom {
namespace {

bool is_dwarf_section(const ElfSection& section, std::string_view name) {
  const std::size_t prefix = section.name.starts_with(".debug_")    ? 7
                             : section.name.starts_with(".zdebug_") ? 8
                                                                    : 0;
  return prefix != 0 && section.name.substr(prefix) == name && !section.bytes.empty();
}

/// A compressed section starts with ELF's header, or in the older GNU way with "ZLIB" and a big-endian size.
std::string_view inflated(const ElfImage& image, const ElfSection& section,
                          std::vector<std::shared_ptr<const void>>& buffers) {
  if (!section.is_compressed && !section.name.starts_with(".zdebug_")) return section.bytes;
  const DwarfSection packed{&image, section.name, section.bytes};
  DwarfCursor cursor(packed, 0);
  std::uint64_t method = llvm::ELF::ELFCOMPRESS_ZLIB;
  std::uint64_t size = 0;
  if (section.is_compressed) {
    method = cursor.number(4);
    cursor.skip(image.pointer_bytes() - 4U);
    size = cursor.number(image.pointer_bytes());
    cursor.skip(image.pointer_bytes());
  } else {
    if (std::string_view(cursor.skip(4), 4) != "ZLIB") cursor.fail("no mark of compression");
    size = llvm::support::endian::read64be(cursor.skip(8));
  }
  if (method != llvm::ELF::ELFCOMPRESS_ZLIB && method != llvm::ELF::ELFCOMPRESS_ZSTD)
    cursor.fail("an unknown method of compression");
  const bool is_zlib = method == llvm::ELF::ELFCOMPRESS_ZLIB;
  namespace compression = llvm::compression;
  if (const char* reason =
          getReasonIfUnsupported(is_zlib ? compression::Format::Zlib : compression::Format::Zstd)) {
    throw DwarfError(fmt::format("{} cannot be inflated: {}. Run 'objcopy --decompress-debug-sections' on it",
                                 image.path().string(), reason));
  }
  if (size > highest_inflation * image.contents().size())
    cursor.fail(fmt::format("it claims over {} times the size of the file", highest_inflation));

  // Only the pages that are written take memory, so a false size costs nothing.
  const std::shared_ptr<void> buffer(std::malloc(size + 1), &std::free);
  if (!buffer) cursor.fail("it claims more than there is memory");
  const llvm::ArrayRef input(reinterpret_cast<const std::uint8_t*>(section.bytes.data()) + cursor.offset(),
                             cursor.left());
  auto* output = static_cast<std::uint8_t*>(buffer.get());
  std::size_t written = size;
  if (llvm::errorToBool(is_zlib ? compression::zlib::decompress(input, output, written)
                                : compression::zstd::decompress(input, output, written)) ||
      written != size)
    cursor.fail("it does not inflate");
  buffers.push_back(buffer);
  return {static_cast<const char*>(buffer.get()), size};
}

/// GCC gives each type unit of a .dwo file a section of its own, under one name. They are joined.
DwarfSection joined_section(const ElfImage& image, std::string_view name, std::string_view suffix,
                            std::vector<std::shared_ptr<const void>>& buffers) {
  const std::string wanted = fmt::format("{}{}", name.substr(name.find('_') + 1), suffix);
  DwarfSection result{&image, name, {}};
  std::shared_ptr<std::string> joined;
  for (const ElfSection& section : image.sections()) {
    if (!is_dwarf_section(section, wanted)) continue;
    const std::string_view bytes = inflated(image, section, buffers);
    if (!joined && !result.bytes.empty())
      buffers.push_back(joined = std::make_shared<std::string>(result.bytes));
    result = {&image, section.name, joined ? joined->append(bytes) : bytes};
    if (result.bytes.size() > highest_inflation * image.contents().size())
      throw DwarfError(damage_message(image, "its sections overlap"));
  }
  return result;
}

}  // namespace

std::string damage_message(const ElfImage& image, std::string_view what) {
  return fmt::format("the debug information in {} is damaged ({}). Build, copy or install that file again",
                     image.path().string(), what);
}

std::uint64_t DwarfCursor::number(unsigned bytes) {
  const char* digits = skip(bytes);
  const bool is_little_endian = section_->image->is_little_endian();
  std::uint64_t value = 0;
  for (unsigned index = 0; index < bytes; ++index)
    value = value << 8 | static_cast<std::uint8_t>(digits[is_little_endian ? bytes - 1 - index : index]);
  return value;
}

std::uint64_t DwarfCursor::leb(std::uint8_t first, bool is_signed) {
  constexpr unsigned most_bits = 140;  // constants of 128 bits occur
  std::uint64_t value = first & 0x7fU;
  unsigned bits = 7;
  std::uint8_t last = first;
  for (; last & 0x80; bits += 7) {
    if (bits == most_bits) fail("a number does not end");
    last = byte();
    if (bits < 64) value |= std::uint64_t{last & 0x7fU} << bits;
  }
  return is_signed && (last & 0x40) && bits < 64 ? value | ~std::uint64_t{0} << bits : value;
}

std::string_view DwarfCursor::text() {
  const std::size_t length = std::string_view(bytes_ + offset_, left()).find('\0');
  if (length == std::string_view::npos) fail("a string does not end");
  return {skip(length + 1), length};
}

unsigned DwarfCursor::enter_table() {
  const std::uint64_t length = number(4);
  const bool is_64_bit = length == 0xffffffff;
  end_after(is_64_bit ? number(8) : length);
  return is_64_bit ? 8 : 4;
}

void DwarfCursor::end_after(std::uint64_t count) {
  if (count > left()) fail("a length leads past the end");
  end_ = offset_ + count;
}

void DwarfCursor::fail(std::string_view what) const {
  throw DwarfError(
      damage_message(*section_->image, fmt::format("{}, byte {}: {}", section_->name, offset_, what)),
      section_->image);
}

DwarfSections::DwarfSections(const ElfImage& image, std::string_view suffix)
    : info(joined_section(image, ".debug_info", suffix, buffers)),
      abbrev(joined_section(image, ".debug_abbrev", suffix, buffers)),
      str(joined_section(image, ".debug_str", suffix, buffers)),
      str_offsets(joined_section(image, ".debug_str_offsets", suffix, buffers)),
      line(joined_section(image, ".debug_line", suffix, buffers)),
      line_str(joined_section(image, ".debug_line_str", suffix, buffers)),
      addr(joined_section(image, ".debug_addr", suffix, buffers)),
      ranges(joined_section(image, ".debug_ranges", suffix, buffers)),
      rnglists(joined_section(image, ".debug_rnglists", suffix, buffers)),
      cu_index(joined_section(image, ".debug_cu_index", "", buffers)) {}

std::string_view debug_frame_of(const ElfImage& image, std::vector<std::shared_ptr<const void>>& buffers) {
  return joined_section(image, ".debug_frame", "", buffers).bytes;
}

bool has_dwarf_section(const ElfImage& image, std::string_view name) {
  return std::ranges::any_of(image.sections(),
                             [&](const ElfSection& section) { return is_dwarf_section(section, name); });
}

}  // namespace headroom
