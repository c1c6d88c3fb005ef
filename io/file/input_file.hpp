#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace headroom {

/// A plain file open for reading at any offset. Failures are InputErrors that name it.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  /// Fills `buffer`, unless the file ends first; returns the bytes read.
  std::size_t read_into(std::uint64_t offset, std::span<char> buffer) const;
  /// At most `count` bytes.
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// All of a file that is not empty, mapped for reading. It outlives this object.
  std::shared_ptr<const void> map() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  std::uint64_t size_ = 0;
};

/// The whole of a file; refuses one above `limit_bytes` without reading it. Outputs become as private
/// as the file is.
std::string read_file(const std::filesystem::path& path, std::uint64_t limit_bytes);

}  // namespace headroom
