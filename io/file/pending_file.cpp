#include "io/file/pending_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "analysis/model/error.hpp"

namespace headroom {

PendingFile::PendingFile(std::filesystem::path target)
    : target_(std::move(target)),
      temporary_(target_.parent_path() /
                 fmt::format(".{}.{:08x}.partial", target_.filename().string(), std::random_device{}())),
      removal_(temporary_) {
  std::error_code ignored;  // open() below reports the cause
  std::filesystem::create_directories(target_.parent_path(), ignored);
  const auto status = std::filesystem::status(target_, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    throw InputError("cannot write {}: it exists and is not a plain file", target_.string());
  }
  // The permissions of a file that does not exist are all bits.
  const mode_t mode = (static_cast<mode_t>(status.permissions()) & 0666) | 0600;
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail();
}

PendingFile::~PendingFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  ::unlink(temporary_.c_str());
}

void PendingFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void PendingFile::commit() { commit_together({this}); }

void PendingFile::commit_together(const std::vector<PendingFile*>& files) {
  for (PendingFile* file : files) file->close_durably();
  const StopDeferred deferred;
  for (const PendingFile* file : files) {
    if (::rename(file->temporary_.c_str(), file->target_.c_str()) != 0) file->fail();
  }
}

bool PendingFile::commit_if_new() {
  close_durably();
  if (::link(temporary_.c_str(), target_.c_str()) == 0) return true;
  if (errno != EEXIST) fail();
  return false;
}

// Network file systems report a full disk only when the data is flushed.
void PendingFile::close_durably() {
  if (descriptor_ < 0) return;
  if (::fsync(descriptor_) != 0 || ::close(std::exchange(descriptor_, -1)) != 0) fail();
}

void PendingFile::fail() const {
  throw InputError("cannot write {}: {}", target_.string(), std::strerror(errno));
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  PendingFile file(path);
  file.append(bytes);
  file.commit();
}

}  // namespace headroom
