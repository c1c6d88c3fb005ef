#pragma once

#include <filesystem>
#include <string>

namespace headroom::jobs {

/// Some launchers tell a process its rank, but not how many there are.
inline constexpr int unknown_ranks = 0;

/// This process's place in one start of a parallel program, as the launcher's variables tell it.
struct Launch {
  int rank = 0;
  int ranks = 1;
  int ranks_on_node = 1;       ///< at most
  bool is_on_one_node = true;  ///< false if unknown
  bool has_others = false;     ///< whether another rank is known to exist
  std::string identity;        ///< equal on all ranks of this launch, and different for another
};

/// `rank_variable` is for a launcher that we do not know; an InputError says if it holds no rank.
Launch current_launch(const std::string& rank_variable = {});

/// Throws an InputError if `folder` belongs to another launch. Changes nothing.
void refuse_used_folder(const std::filesystem::path& folder, const Launch& launch);

/// Makes `folder` belong to this launch, or throws. Of racing launches, one wins on all of its ranks.
void claim_folder(const std::filesystem::path& folder, const Launch& launch);

/// Takes back the files of a rank whose program did not start. The last such rank frees the folder.
void leave_folder(const std::filesystem::path& folder, const Launch& launch);

[[noreturn]] void throw_folder_in_use(const std::filesystem::path& folder, const Launch& launch);

}  // namespace headroom::jobs
