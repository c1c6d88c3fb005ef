#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace headroom::recording {

/// The little that the recorder needs of a binary, which it must get without io/binary's LLVM. The file is
/// read and not mapped, since a build may cut it short at any moment. What is damaged reads as empty.
class ElfHeaders {
 public:
  using Reader = std::function<std::string(std::uint64_t offset, std::uint64_t count)>;
  struct Part {
    std::uint64_t address = 0;
    std::uint64_t file_offset = 0;
    std::uint64_t size = 0;
    bool is_code = false;
    bool is_compressed = false;
  };

  /// None for a file that cannot be read, or is not ELF in this machine's byte order.
  static std::optional<ElfHeaders> at(const std::filesystem::path& path);
  static std::optional<ElfHeaders> of(Reader read);

  /// Lower-case hex; empty if there is none.
  const std::string& build_id() const { return build_id_; }
  /// A program that no loader starts, so that nothing can be preloaded into it.
  bool is_static() const { return !needs_loader_ && !is_library_; }
  /// Those that are loaded.
  const std::vector<Part>& segments() const { return segments_; }
  /// Of size 0 if the file holds none of that name.
  Part section(const std::string& name) const;
  std::string bytes_of(const Part& part) const { return read_(part.file_offset, part.size); }

 private:
  explicit ElfHeaders(Reader read) : read_(std::move(read)) {}
  template <class Entry>
  std::vector<Entry> entries(std::uint64_t offset, std::uint64_t count) const;
  template <class Header, class Segment, class Section, class Dynamic>
  void read_tables();

  Reader read_;
  std::string build_id_;
  bool needs_loader_ = false;
  bool is_library_ = false;
  std::vector<Part> segments_;
  std::map<std::string, Part> sections_;
};

}  // namespace headroom::recording
