#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/model/samples.hpp"
#include "io/recording/elf_headers.hpp"
#include "io/unwind/frame.hpp"
#include "io/unwind/spill_finder.hpp"
#include "jobs/probe/shared_memory.hpp"

// The kernel gives a sample's registers and a copy of the top of its stack. The callers are found here, so
// that the copy never reaches the disk.

namespace headroom::jobs {

/// A file that processes have mapped as code. Pieces of it are read when they are first needed; it is not
/// kept open. Addresses are the file's own.
class CodeFile {
 public:
  explicit CodeFile(MappedFile file) : file_(std::move(file)) {}

  const MappedFile& file() const { return file_; }
  /// Whether a sample or a caller lies in it.
  bool is_sampled() const { return is_sampled_; }
  void note_sample();

  // These are for a file with samples.
  std::optional<std::uint64_t> address_of(std::uint64_t file_offset) const;
  bool read(std::uint64_t address, void* to, std::size_t bytes);
  /// Of the entry in .eh_frame that may cover the instruction; 0 if there is none.
  std::uint64_t frame_entry_for(std::uint64_t instruction);

 private:
  std::optional<recording::ElfHeaders> open() const;

  MappedFile file_;
  bool is_sampled_ = false;
  std::vector<recording::ElfHeaders::Part> segments_;
  std::uint64_t frame_index_ = 0;
  std::map<std::uint64_t, std::uint64_t> frame_entries_;  ///< by their code; a static program has no index
  std::map<std::uint64_t, std::string> pieces_;
};

/// The code of one process.
class AddressSpace {
 public:
  /// False if that was mapped already.
  bool map(std::uint64_t begin, std::uint64_t end, std::uint64_t file_offset, CodeFile& file);
  /// The sampled address and the return addresses, without the probe's; then 0 if the outermost frame was
  /// not reached.
  std::vector<std::uint64_t> unwind(const probe::Registers& registers, std::string_view stack);
  unwind::Spills find_spills(const probe::Registers& registers, std::string_view stack);

 private:
  class Walked;
  struct Range {
    std::uint64_t begin = 0;
    std::uint64_t file_offset = 0;
    CodeFile* file = nullptr;

    bool operator==(const Range&) const = default;
  };

  const Range* find(std::uint64_t address) const;

  std::map<std::uint64_t, Range> by_end_;
  std::unordered_map<std::uint64_t, std::optional<unwind::Rules>> rules_;  ///< from tables, by instruction
};

}  // namespace headroom::jobs
