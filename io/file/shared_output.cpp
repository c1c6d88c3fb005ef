#include "io/file/shared_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "analysis/base/error.hpp"

namespace headroom {

SharedOutput::SharedOutput(const std::filesystem::path& temporary, std::filesystem::path target)
    : target_(std::move(target)),
      removal_(temporary),
      descriptor_(::open(temporary.c_str(), O_WRONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail();
}

SharedOutput::~SharedOutput() { ::close(descriptor_); }

void SharedOutput::write_at(std::uint64_t offset, std::string_view bytes) {
  unflushed_bytes_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno != EINTR) fail();
    if (written < 0) continue;
    bytes.remove_prefix(static_cast<std::size_t>(written));
    offset += static_cast<std::uint64_t>(written);
  }
}

void SharedOutput::start_flushing(std::uint64_t end) {
  constexpr std::uint64_t flushed_at_once = 16 << 20;
  if (unflushed_bytes_ < flushed_at_once) return;
  // This starts the writing of dirty pages without waiting for it, and drops those that are written.
  ::posix_fadvise(descriptor_, 0, static_cast<off_t>(end), POSIX_FADV_DONTNEED);
  unflushed_bytes_ = 0;
}

void SharedOutput::fail() const {
  throw InputError("cannot write {}: {}", target_.string(), std::strerror(errno));
}

}  // namespace headroom
