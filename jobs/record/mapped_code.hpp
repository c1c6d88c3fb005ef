#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/model/samples.hpp"
#include "jobs/probe/shared_memory.hpp"

namespace headroom::jobs {

struct CodeMapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  std::uint32_t file = 0;  ///< index in MappedCode::files()
  std::uint64_t frame_index = 0;
};

/// Which file each address of the probed processes belongs to. Address spaces go by the probe's image
/// numbers. A mapping is kept until another takes its place, since sums may name code that is gone.
class MappedCode {
 public:
  static constexpr std::uint32_t unknown_file = 0;
  static constexpr std::uint32_t truncation_file = 1;

  MappedCode();

  /// The path is as /proc/PID/maps has it.
  CodeMapping add(std::uint32_t image, const probe::MappingBody& mapping, std::string path);
  /// A forked child has its parent's mappings, where it has none of its own.
  void inherit(std::uint32_t image, std::uint32_t parent_image);

  const std::vector<MappedFile>& files() const { return files_; }
  /// For a chain that is written as a sample.
  void note_sample(std::uint32_t image, std::string_view chain);
  /// Those with such samples or their callers.
  std::vector<MappedFile> sampled_files() const;
  /// Null if there is none.
  const CodeMapping* mapping_at(std::uint32_t image, std::uint64_t address) const;
  /// In `unknown_file` if the address is not mapped, or is the probe's.
  Location locate(std::uint32_t image, std::uint64_t address) const;
  /// Of a chain of return addresses, innermost first. They end in `truncation_file` if the chain is cut
  /// short.
  std::vector<Location> callers(std::uint32_t image, std::string_view chain) const;

 private:
  std::optional<Location> find(std::uint32_t image, std::uint64_t address) const;

  std::vector<MappedFile> files_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> file_indices_;
  std::set<std::uint32_t> sampled_files_;
  std::map<std::uint32_t, std::uint32_t> parent_of_image_;
  /// By image and end.
  std::map<std::pair<std::uint32_t, std::uint64_t>, CodeMapping> mappings_;
};

}  // namespace headroom::jobs
