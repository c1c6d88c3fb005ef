#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "analysis/model/samples.hpp"
#include "jobs/system/process.hpp"

namespace headroom::jobs {

/// None for a file that is missing or is not ELF; empty for one without a build-id.
std::optional<std::string> build_id_of(const std::filesystem::path& path);

/// `headroom-main WORD COPY ORIGINAL` finds the debug files of a binary, and keeps them beside its copy.
inline constexpr std::string_view keep_debug_files_word = "--keep-debug-files";

/// Unless another rank does, or has. The copy is no more readable than the source.
void keep_copy(const std::filesystem::path& source, const std::filesystem::path& target);

/// The copies of binaries in a recording's folder. Any number of ranks may add to it at once. It is created
/// before the program starts, and keeps what ran even if that is rebuilt meanwhile.
class Archive {
 public:
  Archive(std::filesystem::path folder, Notify notify);

  /// Copies the programs that `command` names (`numactl ./solver` names two), in case we are killed later.
  void add_programs(const Texts& command) const;
  /// Opens the code that a process and its descendants have mapped. A linker makes a new file, so the open
  /// one stays what ran.
  void hold_mapped_files(pid_t process);
  /// Copies the binaries and their debug files, and warns of those that it cannot.
  void add_binaries(const std::vector<MappedFile>& files) const;

 private:
  void hold(const std::string& path);
  void add(const std::string& path, const std::string& build_id) const;
  void add_debug_files(const std::filesystem::path& copy, const std::string& original) const;

  std::filesystem::path folder_;
  Notify notify_;
  std::filesystem::file_time_type start_;
  std::map<std::string, Descriptor> held_by_path_;
};

/// False if the recording in `folder` was made before `program` was rebuilt. A script tells nothing.
bool could_have_recorded(const std::filesystem::path& folder, const std::filesystem::path& program);

}  // namespace headroom::jobs
