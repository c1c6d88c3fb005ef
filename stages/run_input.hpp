#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headroom {

inline constexpr int unknown_rank = -1;

/// A file of a run that one rank can read alone.
struct InputPart {
  std::string path;
  std::uint64_t bytes = 0;
  int rank = unknown_rank;    ///< of the measured program, if the file holds one rank only
  bool is_only_part = false;  ///< if it is rank 0, that may have been a launcher with all the ranks

  void serialize(auto& archive) { archive(path, bytes, rank, is_only_part); }
};

/// One run that was found, before anything of it is read.
struct RunInput {
  std::string format;
  std::string name;
  std::string path;
  std::vector<InputPart> parts;
  std::string member;                      ///< which run, if `path` is one file that holds several
  bool has_guessed_ranks = false;          ///< its files are numbered in name order
  std::vector<std::string> outer_folders;  ///< those that were given for the runs in their subfolders

  void serialize(auto& archive) {
    archive(format, name, path, parts, member, has_guessed_ranks, outer_folders);
  }
};

/// The size of all the parts of a run.
inline std::uint64_t input_bytes(const RunInput& input) {
  std::uint64_t bytes = 0;
  for (const InputPart& part : input.parts) bytes += part.bytes;
  return bytes;
}

}  // namespace headroom
