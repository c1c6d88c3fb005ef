#pragma once

#include "jobs/study/study.hpp"

namespace headroom::jobs {

/// Throws an InputError if the study would replace, move or remove a file that no study has written.
void check_study_folder(const Study& study);

/// Makes the study's subfolders as private as its experiment, whose commands and `env` they repeat. Slurm and
/// the recorder write there too, and a umask would also reach the program's own files.
void keep_study_private(const Study& study);

}  // namespace headroom::jobs
