#include "jobs/study/study_lock.hpp"

#include <unistd.h>

#include "analysis/model/error.hpp"
#include "analysis/model/text.hpp"
#include "io/file/pending_file.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {

namespace fs = std::filesystem;

StudyLock::StudyLock(const Study& study) : path_(study.folder / "jobs" / "lock") {
  PendingFile lock(path_);
  // The folder repeats the experiment's `env`, which may be why its file is private.
  if ((fs::status(study.experiment.file).permissions() & fs::perms::others_read) == fs::perms::none) {
    fs::permissions(path_.parent_path(), fs::perms::owner_all);
  }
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
