#pragma once

#include <filesystem>

#include "jobs/study/study.hpp"

namespace headroom::jobs {

/// Keeps a second `run` or `submit` out of the folder, without file locks. Creates the folder.
class StudyLock {
 public:
  explicit StudyLock(const Study& study);
  ~StudyLock();
  StudyLock(const StudyLock&) = delete;
  StudyLock& operator=(const StudyLock&) = delete;

 private:
  std::filesystem::path path_;
};

}  // namespace headroom::jobs
