#include "jobs/study/study_lock.hpp"

#include <unistd.h>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/pending_file.hpp"
#include "jobs/study/study_folder.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {

namespace fs = std::filesystem;

StudyLock::StudyLock(const Study& study) : path_(study.folder / "jobs" / "lock") {
  check_study_folder(study);
  keep_study_private(study);
  PendingFile lock(path_);
  lock.append(fmt::format("{} {}\n", host_name(), ::getpid()));
  const Texts holder = split(text_of(path_), ' ');
  if (holder.front() == host_name() && !fs::exists("/proc/" + holder.back())) fs::remove(path_);
  if (!lock.commit_if_new()) {
    throw InputError("another headroom (host and process: {}) is at work in {}. If it is gone, remove {}",
                     text_of(path_), study.folder.string(), path_.string());
  }
}

StudyLock::~StudyLock() {
  std::error_code ignored;
  fs::remove(path_, ignored);
}

}  // namespace headroom::jobs
