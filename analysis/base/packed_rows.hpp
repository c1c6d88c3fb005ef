#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace headroom {

/// A growing list of rows of `Width` integers, at about a quarter of their plain size.
///
/// Each field is XORed with the same field of the row before, and stored without its high zero bytes. A row
/// starts with the lengths of its fields, four bits each. Every block starts from a row of zeros, so lists
/// are joined, and sent between ranks, block by block with no recoding.
template <std::size_t Width>
class PackedRows {
 public:
  using Fields = std::array<std::uint64_t, Width>;

  void push_back(const Fields& fields) {
    if (static_cast<std::size_t>(limit_ - cursor_) < row_room) [[unlikely]] {
      start_block();
    }
    char* const lengths_at = cursor_;
    char* out = lengths_at + length_bytes;
    std::uint64_t lengths = 0;
#pragma GCC unroll 16
    for (std::size_t field = 0; field < Width; ++field) {
      const std::uint64_t change = fields[field] ^ previous_[field];
      // Counting the zeros of 0 would cost a branch.
      const std::uint64_t length =
          static_cast<unsigned>(63 - std::countl_zero(change | 1)) / 8 + (change != 0 ? 1 : 0);
      previous_[field] = fields[field];
      std::memcpy(out, &change, sizeof change);
      out += length;
      lengths |= length << (4 * field);
    }
    std::memcpy(lengths_at, &lengths, length_bytes);
    cursor_ = out;
    ++size_;
  }

  std::size_t size() const { return size_; }

  void for_each(auto visit) const {
    for (const std::string& block : blocks_) {
      const char* const end = &block == &blocks_.back() && cursor_ ? cursor_ : &block[block.size() - padding];
      Fields fields{};
      for (const char* in = block.data(); in < end;) {
        const std::uint64_t lengths = load(in);
        in += length_bytes;
#pragma GCC unroll 16
        for (std::size_t field = 0; field < Width; ++field) {
          const std::uint64_t length = lengths >> (4 * field) & 15;
          fields[field] ^= load(in) & low_bytes[length];
          in += length;
        }
        visit(fields);
      }
    }
  }

  /// Adds the rows of `later` behind these.
  void append(PackedRows&& later) {
    close_block();
    later.close_block();
    std::ranges::move(later.blocks_, std::back_inserter(blocks_));
    size_ += later.size_;
  }

  void serialize(auto& archive) {
    close_block();
    archive(blocks_, size_);
  }

  PackedRows() = default;
  PackedRows(const PackedRows&) = delete;
  PackedRows& operator=(const PackedRows&) = delete;

 private:
  static_assert(std::endian::native == std::endian::little && Width <= 16);
  static constexpr std::size_t length_bytes = (Width + 1) / 2;
  /// Fields are read and written eight bytes at a time.
  static constexpr std::size_t padding = 8;
  static constexpr std::size_t row_room = length_bytes + 8 * Width + padding;
  static constexpr std::size_t largest_block = 32 << 10;
  static constexpr std::array<std::uint64_t, 9> low_bytes{
      0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, ~0ULL};

  static std::uint64_t load(const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  [[gnu::noinline]] void start_block() {
    const std::size_t bytes = std::clamp(4 * size_, 3 * row_room, largest_block);
    close_block();
    cursor_ = blocks_.emplace_back(bytes, '\0').data();
    limit_ = cursor_ + bytes;
  }

  void close_block() {
    if (!cursor_) return;
    std::string& block = blocks_.back();
    block.resize(static_cast<std::size_t>(cursor_ - block.data()) + padding);
    if (block.size() + row_room < block.capacity()) block.shrink_to_fit();
    cursor_ = limit_ = nullptr;
    previous_ = {};
  }

  char* cursor_ = nullptr;  ///< in the last block, while that is open
  char* limit_ = nullptr;
  std::size_t size_ = 0;
  Fields previous_{};
  std::vector<std::string> blocks_;
};

}  // namespace headroom
