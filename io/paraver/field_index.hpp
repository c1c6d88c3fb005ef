#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace headroom::paraver {

/// Finds the fields and lines in a block of records, 64 bytes at a time and with hardly a branch, and sorts
/// the lines by kind. The parser can then go straight to the fields that it needs, in one loop for each kind.
class FieldIndex {
 public:
  /// Small enough for text and index to stay in the first-level cache.
  static constexpr std::size_t largest_text = 16 << 10;
  using Offset = std::uint16_t;

  enum Kind { other, state, event, message, kind_count };
  /// The instructions that find the fields. All give the same index.
  enum class Scanner { portable, avx2, avx512 };

  struct Line {
    Offset first_field;
    Offset field_count;
    bool is_plain;  ///< only digits, and no empty field
  };

  /// Those that this processor has, the fastest last.
  static std::vector<Scanner> scanners();
  explicit FieldIndex(Scanner scanner = scanners().back());

  /// `text` is whole lines, and is followed by Lines::padding.
  void build(std::string_view text);

  /// The lines that start with a kind's digit, in file order.
  std::span<const Line> lines_of(Kind kind) const { return {by_kind_[kind].data(), ends_[kind]}; }
  /// Field i of the line is the text from element i up to the separator before element i + 1.
  const Offset* starts(Line line) const { return &starts_[line.first_field]; }

 private:
  Scanner scanner_;
  std::vector<Offset> starts_;
  std::vector<Offset> first_field_;
  std::vector<std::uint8_t> is_odd_;
  std::array<std::vector<Line>, kind_count> by_kind_;
  std::array<Line*, kind_count> ends_{};
};

}  // namespace headroom::paraver
