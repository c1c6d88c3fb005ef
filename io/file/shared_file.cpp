#include "io/file/shared_file.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>

namespace headroom {

std::string SharedFile::machine_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

SharedFile::SharedFile(const std::filesystem::path& path)
    : descriptor_(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), error_(descriptor_ < 0 ? errno : 0) {}

SharedFile::~SharedFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void SharedFile::write_at(std::uint64_t offset, std::string_view bytes) {
  while (error_ == 0 && !bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno != EINTR) error_ = errno;
    if (written <= 0) continue;
    offset += static_cast<std::uint64_t>(written);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace headroom
