#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "io/binary/elf_image.hpp"
#include "io/perf/frame_state.hpp"

// Unwinding of a sampled stack dump by a binary's call frame information (.eh_frame or .debug_frame).

namespace headroom::perf {

/// The unwinding rules of one binary; each address is looked up once.
class CallFrames {
 public:
  /// A file that is missing or has no such information gives no rules.
  explicit CallFrames(std::optional<ElfImage> binary);
  explicit CallFrames(const std::filesystem::path& binary) : CallFrames(ElfImage::at(binary)) {}
  ~CallFrames();

  /// Turns `frame`, whose code lies at `file_offset`, into its caller's.
  Unwound step(std::uint64_t file_offset, FrameState& frame);

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace headroom::perf
