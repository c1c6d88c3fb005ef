#include "io/file/pending_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <random>
#include <thread>
#include <tuple>
#include <utility>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"

namespace headroom {
namespace {

std::filesystem::path hidden_beside(const std::filesystem::path& target) {
  return target.parent_path() /
         fmt::format(".{}.{:08x}.partial", target.filename().string(), std::random_device{}());
}

}  // namespace

PendingFile::PendingFile(std::filesystem::path target, const Privacy& privacy)
    : target_(std::move(target)), temporary_(hidden_beside(target_)), removal_(temporary_) {
  std::error_code ignored;  // open() below reports the cause
  std::filesystem::create_directories(target_.parent_path(), ignored);
  const auto status = std::filesystem::status(target_, ignored);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    throw InputError("cannot write {}: it exists and is not a plain file", target_.string());
  }
  // The permissions of a file that does not exist are all bits.
  mode_t mode = (static_cast<mode_t>(status.permissions()) & 0666) | 0600;
  // Only a file shows which group and ACL it gets. It is made anew, since a chmod would leave it open to
  // whoever has opened it meanwhile.
  const auto narrow = [&](const Narrowing& narrowing) {
    if (narrowing.reason.empty()) return;
    ::close(descriptor_);
    ::unlink(temporary_.c_str());
    create(mode &= narrowing.allowed);
  };
  Privacy replaced;
  replaced.add_without_folders(target_);
  create(mode);
  narrow(replaced.narrowing_of(temporary_));
  narrow(narrowing_ = privacy.narrowing_of(temporary_));
}

void PendingFile::create(mode_t mode) {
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
  if (files.empty()) return;
  for (PendingFile* file : files) file->close_durably();
  {
    const StopDeferred deferred;
    const std::filesystem::path& last = files.back()->target_;
    const std::filesystem::path aside = hidden_beside(last);
    if (files.size() > 1 && ::rename(last.c_str(), aside.c_str()) != 0 && errno != ENOENT)
      files.back()->fail();
    for (const PendingFile* file : files) {
      if (::rename(file->temporary_.c_str(), file->target_.c_str()) == 0) continue;
      const int cause = errno;
      std::ignore = file == files.front() ? ::rename(aside.c_str(), last.c_str()) : ::unlink(aside.c_str());
      errno = cause;
      file->fail();
    }
    if (files.size() > 1) ::unlink(aside.c_str());
  }
  Texts narrowed;
  const Narrowing* narrowing = nullptr;
  for (const PendingFile* file : files) {
    if (!file->is_narrowed()) continue;
    narrowed.push_back(file->target_);
    narrowing = &file->narrowing_;
  }
  if (narrowing) narrowing->tell_once(joined(narrowed, " and "));
}

bool PendingFile::commit_if_new() {
  close_durably();
  bool is_new = ::link(temporary_.c_str(), target_.c_str()) == 0;
  if (!is_new && errno != EEXIST) is_new = rename_if_new();
  if (is_new) narrowing_.tell_once(target_);
  return is_new;
}

// For file systems without hard links, such as DAOS and FAT.
bool PendingFile::rename_if_new() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (; !std::filesystem::exists(target_); std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    const StopDeferred deferred;
    const Turn turn(target_, "naming");
    if (turn.is_ours()) {
      if (std::filesystem::exists(target_)) break;
      if (::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
      return true;
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw InputError("cannot write {}: another job has reserved the name. If that is gone, remove {}",
                       target_.string(), turn.marker().string());
    }
  }
  return false;
}

// Network file systems report a full disk only when the data is flushed.
void PendingFile::close_durably() {
  if (descriptor_ < 0) return;
  if ((is_flushed_ && ::fsync(descriptor_) != 0) || ::close(std::exchange(descriptor_, -1)) != 0) fail();
}

void PendingFile::fail() const {
  throw InputError("cannot write {}: {}", target_.string(), std::strerror(errno));
}

Turn::Turn(const std::filesystem::path& target, std::string_view work)
    : marker_(target.parent_path() / fmt::format(".{}.{}", target.filename().string(), work)),
      is_ours_(::mkdir(marker_.c_str(), S_IRWXU) == 0) {
  if (!is_ours_ && errno != EEXIST)
    throw InputError("cannot write {}: {}", target.string(), std::strerror(errno));
}

Turn::~Turn() {
  if (is_ours_) ::rmdir(marker_.c_str());
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  PendingFile file(path);
  file.append(bytes);
  file.commit();
}

}  // namespace headroom
