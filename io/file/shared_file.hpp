#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace headroom {

/// An existing file in which several processes write, each at its own offsets. That is safe only within one
/// machine: a network file system may lose writes of different machines to one page.
class SharedFile {
 public:
  /// Equal for the processes of one machine.
  static std::string machine_name();

  explicit SharedFile(const std::filesystem::path& path);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  /// Does nothing after a failure.
  void write_at(std::uint64_t offset, std::string_view bytes);
  /// The errno of the first failure, in opening or writing; 0 if there was none.
  int error() const { return error_; }

 private:
  int descriptor_;
  int error_;
};

}  // namespace headroom
