#pragma once

#include <filesystem>
#include <string>

namespace headroom::jobs {

/// This process's place in one start of a parallel program, as the launcher's variables tell it.
struct Launch {
  int rank = 0;
  int ranks = 1;
  int ranks_on_node = 1;
  std::string identity;  ///< equal on all ranks of this launch, and different for another
};

Launch current_launch();

/// Throws an InputError if `folder` belongs to another launch. Changes nothing.
void refuse_used_folder(const std::filesystem::path& folder, const Launch& launch);

/// Makes `folder` belong to this launch, or throws. Of racing launches, one wins on all of its ranks.
void claim_folder(const std::filesystem::path& folder, const Launch& launch);

/// Takes back the files of a rank whose program did not start. The last such rank frees the folder.
void leave_folder(const std::filesystem::path& folder, const Launch& launch);

[[noreturn]] void throw_folder_in_use(const std::filesystem::path& folder);

/// The number with which a variable of the environment starts.
int environment_number(const char* name, int if_unset = 0);

/// What is typed into the shell of `srun --pty` inherits the variables of task 0, but is no task.
bool is_in_srun_shell();

}  // namespace headroom::jobs
