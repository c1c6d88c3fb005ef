#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "analysis/model/sampled_run.hpp"
#include "io/binary/elf_file.hpp"
#include "io/file/search_folders.hpp"
#include "io/perf/call_frames.hpp"

namespace headroom {

/// A mapped file, and the binary that it was, if that can be found.
struct FoundBinary {
  ModuleId id = 0;
  SampledModule module;
  std::optional<ElfFile> elf;

  /// nullptr without the binary.
  perf::CallFrames* call_frames();
  bool has_spin_wait(const FunctionSymbol& function);

  std::unique_ptr<perf::CallFrames> opened_call_frames;
  std::map<std::uint64_t, bool> known_spin_waits;
};

/// Finds the binaries that recordings name, and opens each once.
///
/// The places, in order: the recording's own copies, the --search folders, the recorded path, the recording's
/// folder, and perf's cache. The build-id must match, and then any file name will do. Where the recording has
/// no build-id, the name and the size of the code must match, and a file that has changed since the recording
/// is refused, unless it is a copy under a --search folder.
class BinaryFinder {
 public:
  explicit BinaryFinder(SearchFolders& search) : search_(search) {}

  FoundBinary& find(const MappedFile& file, const std::filesystem::path& recording_folder,
                    std::int64_t recorded_unix_s);

 private:
  SampledModule by_build_id(const MappedFile& file, const std::filesystem::path& folder);
  SampledModule by_name(const MappedFile& file, const std::filesystem::path& folder,
                        std::int64_t recorded_unix_s);
  const std::string& build_id_at(const std::filesystem::path& path);
  FoundBinary& open(SampledModule module);

  SearchFolders& search_;
  std::map<std::filesystem::path, std::string> build_ids_;
  std::map<std::tuple<std::filesystem::path, std::string, std::string>, FoundBinary*> found_by_build_id_;
  std::map<SampledModule, FoundBinary> binaries_;
};

}  // namespace headroom
