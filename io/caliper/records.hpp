#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/file/line_reader.hpp"

// A .cali file is text, with a record on each line. Commas part the fields, '=' parts a key and its values,
// and a backslash protects the next character:
//
//   __rec=node,id=44,attr=23,data=main,parent=40      a node of the one tree that all records share
//   __rec=ctx,ref=44=51,attr=32=50,data=0=0.25        a measurement: nodes with their ancestors, and values
//   __rec=globals,ref=60                              the same, about the whole run

namespace headroom::caliper {

/// Its texts are valid until the next is read.
struct Record {
  std::string_view kind;
  std::vector<std::string_view> id, parent, refs, attributes, data;
};

class RecordReader {
 public:
  explicit RecordReader(const std::filesystem::path& path);

  /// Null at the end. A line that is no record is an InputError, and so is a last line without its end,
  /// unless that has the globals.
  const Record* next();
  std::uint64_t line_number() const { return line_number_; }
  bool lacks_line_end() const { return lacks_line_end_; }
  std::uint64_t number(std::string_view text) const;
  /// Throws an InputError about the line that was read last.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  void split(std::string_view line);
  /// The word that starts at `index`, and where it ends in the line.
  std::pair<std::string_view, std::size_t> unescaped_word(std::string_view line, std::size_t index);
  std::vector<std::string_view>* values_of(std::string_view key);

  std::string path_;
  LineReader lines_;
  std::string_view block_;
  std::uint64_t line_number_ = 0;
  bool lacks_line_end_ = false;
  std::string unescaped_;
  Record record_;
};

}  // namespace headroom::caliper
