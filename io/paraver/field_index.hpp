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
  enum Kind { other, state, event, message, kind_count };
  /// The instructions that find the fields. All give the same index.
  enum class Scanner { portable, avx2, avx512 };

  struct Line {
    /// Field i is the text from starts[i] up to the separator before starts[i + 1].
    const std::uint32_t* starts;
    std::uint32_t field_count;
    bool is_plain;  ///< only digits, and no empty field
  };

  /// Those that this processor has, the fastest last.
  static std::vector<Scanner> scanners();
  explicit FieldIndex(Scanner scanner = scanners().back()) : scanner_(scanner) {}

  /// `text` is whole lines, and is followed by Lines::padding.
  void build(std::string_view text);

  /// The numbers of the lines that start with a kind's digit, in file order.
  std::span<const std::uint32_t> lines_of(Kind kind) const { return {by_kind_[kind].data(), counts_[kind]}; }
  Line line(std::uint32_t number) const {
    const std::uint32_t first = first_field_[number];
    return {&starts_[first], first_field_[number + 1] - first, is_odd_[number] == 0};
  }

 private:
  void sort_lines(std::string_view text);

  Scanner scanner_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> first_field_;
  std::vector<std::uint8_t> is_odd_;
  std::array<std::vector<std::uint32_t>, kind_count> by_kind_;
  std::array<std::size_t, kind_count> counts_{};
  std::uint32_t line_count_ = 0;
};

}  // namespace headroom::paraver
