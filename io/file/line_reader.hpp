#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/file/input_file.hpp"

namespace headroom {

/// Whole lines of a trace; only at the end of the file may the last lack its line end.
struct Lines {
  /// So many bytes after the text may be read, whatever they hold.
  static constexpr std::size_t padding = 64;

  std::string_view text;
  std::uint64_t offset = 0;  ///< in the file, after inflating
};

/// Reads a plain or gzip file in blocks of lines that fit the processor's cache.
class LineReader {
 public:
  /// A longer line is replaced by one that says so, and is no record.
  static constexpr std::size_t longest_line = 128 << 20;

  explicit LineReader(const std::filesystem::path& path);
  ~LineReader();
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  bool is_compressed() const { return inflater_ != nullptr; }
  std::uint64_t file_size() const { return file_.size(); }
  /// How far the file on disk has been read, from 0 to 1.
  double fraction_read() const;
  /// Whether a gzip file stopped before its end mark.
  bool is_cut_off() const;

  /// The start of the file, which need not be whole lines. Only before the first next().
  std::string_view peek();
  /// Valid until the next call. No text means the end.
  Lines next();
  /// The next call starts with the last `bytes` of the block just returned.
  void put_back(std::size_t bytes) { consumed_ -= std::min(bytes, consumed_); }
  /// Of the line that the next call starts with.
  std::uint64_t offset() const { return buffer_offset_ + consumed_; }
  /// For plain files: from now on, gives the lines that start in [begin, end). `begin` is above 0.
  void restrict_to(std::uint64_t begin, std::uint64_t end);

 private:
  class Inflater;

  void drop_consumed();
  bool read_more();
  void skip_line();
  Lines replace_long_line();

  InputFile file_;
  std::unique_ptr<Inflater> inflater_;
  std::string buffer_;
  std::string replacement_;
  std::uint64_t buffer_offset_ = 0;
  std::size_t consumed_ = 0;
  std::size_t filled_ = 0;
  std::uint64_t end_ = UINT64_MAX;
};

}  // namespace headroom
