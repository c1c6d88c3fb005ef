#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

/// No part of a file may inflate to more than so many times the file's size.
inline constexpr std::uint64_t highest_inflation = 1000;

struct ElfSection {
  std::string_view name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t entry_size = 0;
  std::string_view bytes;  ///< empty if the file does not hold them
  bool is_code = false;
  bool is_compressed = false;
};

struct ElfSegment {
  std::uint64_t address = 0;
  std::uint64_t file_offset = 0;
  std::uint64_t file_size = 0;
  bool is_code = false;
};

struct CodeSymbol {
  std::string_view name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t section_end = 0;
  bool is_weak = false;
  bool is_global = false;
};

/// What the loader writes into one pointer: the address of `symbol`, or else `address`.
struct LoadedPointer {
  std::string_view symbol;
  std::uint64_t address = 0;
};

/// The tables of one mapped ELF file, whatever its class and byte order. A damaged table reads as empty.
/// Views stay valid as long as the image.
class ElfImage {
 public:
  explicit ElfImage(const std::filesystem::path& path);
  /// None where the constructor would throw.
  static std::optional<ElfImage> at(const std::filesystem::path& path);

  /// Byte for byte. Neither may be an embedded image.
  bool equals(const ElfImage& other) const;
  /// The symbols that a stripped file keeps in .gnu_debugdata (MiniDebugInfo). None if it has no such
  /// section; throws InputError if that is damaged.
  std::optional<ElfImage> embedded_image() const;

  const std::filesystem::path& path() const { return path_; }
  std::string_view contents() const { return contents_; }
  const std::string& architecture() const { return architecture_; }
  const std::string& build_id() const { return build_id_; }
  bool is_executable() const { return is_executable_; }
  /// An object file that is not linked yet: its code has no addresses.
  bool is_relocatable() const { return is_relocatable_; }
  /// Some of its sections cannot be read.
  bool is_damaged() const { return is_damaged_; }
  bool is_little_endian() const { return is_little_endian_; }
  std::uint8_t pointer_bytes() const { return pointer_bytes_; }
  const std::vector<ElfSegment>& segments() const { return segments_; }
  const std::vector<ElfSection>& sections() const { return sections_; }

  /// An empty section if there is none of that name.
  ElfSection section(std::string_view name) const;
  /// From `address` to the end of its segment.
  std::string_view bytes_at(std::uint64_t address) const;
  /// Functions and labels of .symtab, then of .dynsym.
  std::vector<CodeSymbol> code_symbols() const;
  /// The pointers in [begin, end) that the loader fills in, by their address.
  std::map<std::uint64_t, LoadedPointer> loaded_pointers(std::uint64_t begin, std::uint64_t end) const;

 private:
  ElfImage() = default;
  void read_tables();
  void with_elf(const auto& read) const;

  std::filesystem::path path_;
  std::shared_ptr<const void> mapping_;
  std::string_view contents_;
  std::string architecture_;
  std::string build_id_;
  bool is_executable_ = false;
  bool is_relocatable_ = false;
  bool is_damaged_ = false;
  bool is_little_endian_ = true;
  std::uint8_t pointer_bytes_ = 8;
  std::vector<ElfSegment> segments_;
  std::vector<ElfSection> sections_;
};

}  // namespace headroom
