#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "io/file/stop_signals.hpp"

namespace headroom {

/// One process's access to a large PendingFile that several of one node fill, each at offsets of its own.
/// What is written goes on to the disk at once and leaves the page cache, so that the commit has little to
/// wait for, and the output does not push the trace out of memory.
class SharedOutput {
 public:
  /// Messages name `target`.
  SharedOutput(const std::filesystem::path& temporary, std::filesystem::path target);
  ~SharedOutput();
  SharedOutput(const SharedOutput&) = delete;
  SharedOutput& operator=(const SharedOutput&) = delete;

  void write_at(std::uint64_t offset, std::string_view bytes);
  /// Once enough is written, has the disk begin on what lies before `end`.
  void start_flushing(std::uint64_t end);

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path target_;
  RemovedOnStop removal_;
  int descriptor_;
  std::uint64_t unflushed_bytes_ = 0;
};

}  // namespace headroom
