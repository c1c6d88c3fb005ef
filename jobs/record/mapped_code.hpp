#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/samples.hpp"
#include "io/perf/call_frames.hpp"
#include "jobs/probe/shared_memory.hpp"

namespace headroom::jobs {

struct CodeMapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  std::uint32_t file = 0;  ///< index in MappedCode::files()

  bool operator==(const CodeMapping&) const = default;
};

/// Which file each address of the probed processes belongs to. Address spaces go by the probe's image
/// numbers. A mapping is kept until another takes its place, since sums may name code that is gone.
class MappedCode {
 public:
  static constexpr std::uint32_t unknown_file = 0;
  static constexpr std::uint32_t truncation_file = 1;

  MappedCode();

  /// Takes the text of /proc/PID/maps, and returns the mappings that are new.
  std::vector<CodeMapping> update(std::uint32_t image, std::string_view maps);

  const std::vector<MappedFile>& files() const { return files_; }
  /// In `unknown_file` if the address is not mapped, or is the probe's.
  Location locate(std::uint32_t image, std::uint64_t address) const;

  struct Unwinding {
    std::vector<Location> callers;  ///< innermost first, without the probe's frames
    bool met_unknown_code = false;
  };
  Unwinding unwind(std::uint32_t image, const probe::Registers& registers, std::string_view stack);

 private:
  std::uint32_t file_index(std::string path, const std::string& inode);
  std::optional<Location> find(std::uint32_t image, std::uint64_t address) const;

  std::vector<MappedFile> files_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> file_indices_;
  std::map<std::uint32_t, perf::CallFrames> call_frames_;
  /// By image and end.
  std::map<std::pair<std::uint32_t, std::uint64_t>, CodeMapping> mappings_;
};

}  // namespace headroom::jobs
