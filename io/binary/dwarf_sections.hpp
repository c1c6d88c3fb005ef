#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "io/binary/elf_image.hpp"

// The bytes of DWARF. Only for source files of this folder.

namespace headroom {

/// Debug information that cannot be read. The message names the file, and says what to do.
class DwarfError : public std::runtime_error {
 public:
  explicit DwarfError(const std::string& message, const ElfImage* damaged = nullptr)
      : std::runtime_error(message), damaged_(damaged) {}

  /// The file in which a cursor failed, if one did. Only to be compared.
  const ElfImage* damaged() const { return damaged_; }

 private:
  const ElfImage* damaged_;
};

std::string damage_message(const ElfImage& image, std::string_view what);

struct DwarfSection {
  const ElfImage* image = nullptr;
  std::string_view name;
  std::string_view bytes;
};

/// Reads a section onwards from an offset. To pass its end is a DwarfError.
class DwarfCursor {
 public:
  DwarfCursor(const DwarfSection& section, std::uint64_t offset)
      : section_(&section), bytes_(section.bytes.data()), end_(section.bytes.size()) {
    skip(offset);
  }

  std::uint64_t offset() const { return offset_; }
  std::uint64_t left() const { return end_ - offset_; }

  /// The next `count` bytes.
  const char* skip(std::uint64_t count) {
    if (count > end_ - offset_) fail("an offset or a length leads past the end");
    offset_ += count;
    return bytes_ + (offset_ - count);
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(*skip(1)); }
  /// Of up to 8 bytes.
  std::uint64_t number(unsigned bytes);
  std::uint64_t uleb() {
    const std::uint8_t first = byte();
    return first < 0x80 ? first : leb(first, false);
  }
  std::int64_t sleb() { return static_cast<std::int64_t>(leb(byte(), true)); }
  std::string_view text();
  /// Reads the length that a unit or table starts with, and ends where that does. Returns the size of its
  /// offsets: 4, or 8 in 64-bit DWARF.
  unsigned enter_table();
  void end_after(std::uint64_t count);

  [[noreturn]] void fail(std::string_view what) const;

 private:
  std::uint64_t leb(std::uint8_t first, bool is_signed);

  const DwarfSection* section_;
  const char* bytes_;
  std::uint64_t offset_ = 0;
  std::uint64_t end_;
};

/// The sections that tell where code comes from, inflated. Those that the image lacks are empty.
struct DwarfSections {
  /// `suffix` is ".dwo" for split DWARF. The image must outlive the sections. Throws DwarfError.
  explicit DwarfSections(const ElfImage& image, std::string_view suffix = "");

  std::vector<std::shared_ptr<const void>> buffers;
  DwarfSection info, abbrev, str, str_offsets, line, line_str, addr, ranges, rnglists, cu_index;
};

/// Inflated into `buffers` if need be; empty if the image has none. Throws DwarfError.
std::string_view debug_frame_of(const ElfImage& image, std::vector<std::shared_ptr<const void>>& buffers);

/// Whether .debug_NAME is there with contents, compressed or not.
bool has_dwarf_section(const ElfImage& image, std::string_view name);

/// Whether the file has debug information, or what is left of it.
inline bool has_dwarf(const ElfImage& image) {
  return has_dwarf_section(image, "info") || has_dwarf_section(image, "abbrev");
}

}  // namespace headroom
