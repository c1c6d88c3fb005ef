#include "io/file/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "analysis/base/error.hpp"
#include "io/file/privacy.hpp"

namespace headroom {

// O_NONBLOCK keeps open() from waiting for the writer of a named pipe.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw InputError("cannot read {}: {}", path_.string(), std::strerror(errno));
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    throw InputError("cannot read {}: expected a plain file, not a folder, pipe or device", path_.string());
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::~InputFile() { ::close(descriptor_); }

std::size_t InputFile::read_into(std::uint64_t offset, std::span<char> buffer) const {
  std::size_t filled = 0;
  while (offset < size_ && filled < buffer.size()) {
    const ssize_t count = ::pread(descriptor_, buffer.data() + filled, buffer.size() - filled,
                                  static_cast<off_t>(offset + filled));
    if (count == 0) break;
    if (count > 0) {
      filled += static_cast<std::size_t>(count);
    } else if (errno != EINTR) {
      throw InputError("cannot read {}: {}", path_.string(), std::strerror(errno));
    }
  }
  return filled;
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  std::string bytes(offset < size_ ? std::min(count, size_ - offset) : 0, '\0');
  bytes.resize(read_into(offset, bytes));
  return bytes;
}

std::shared_ptr<const void> InputFile::map() const {
  void* bytes = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor_, 0);
  if (bytes == MAP_FAILED) throw InputError("cannot read {}: {}", path_.string(), std::strerror(errno));
  return {bytes, [size = size_](void* mapped) { ::munmap(mapped, size); }};
}

std::string read_file(const std::filesystem::path& path, std::uint64_t limit_bytes) {
  const InputFile file(path);
  if (file.size() > limit_bytes) {
    throw InputError("{} has {} bytes; a file of this kind may have {} at most", path.string(), file.size(),
                     limit_bytes);
  }
  privacy_of_inputs().add(path);
  return file.read(0, file.size());
}

}  // namespace headroom
