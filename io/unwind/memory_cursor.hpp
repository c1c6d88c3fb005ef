#pragma once

#include "io/unwind/frame.hpp"

namespace headroom::unwind {

/// Reads DWARF's little-endian fields onwards from an address. Once a read has failed, all are zero.
template <class Memory>
class MemoryCursor {
 public:
  MemoryCursor(Memory& memory, std::uint64_t address) : memory_(memory), address_(address) {}

  std::uint64_t address() const { return address_; }
  void move_to(std::uint64_t address) { address_ = address; }
  bool has_failed() const { return has_failed_; }

  /// A signed one is extended.
  template <class Integer>
  std::uint64_t fixed() {
    Integer value = 0;
    has_failed_ = has_failed_ || !memory_.read(address_, &value, sizeof value);
    address_ += sizeof value;
    return has_failed_ ? 0 : static_cast<std::uint64_t>(value);
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(fixed<std::uint8_t>()); }
  std::uint64_t uleb() { return leb(false); }
  std::uint64_t sleb() { return leb(true); }

  /// In one of the DW_EH_PE encodings. It is not followed if it is indirect.
  std::uint64_t pointer(unsigned encoding) {
    constexpr unsigned base_bits = 0x70, from_here = 0x10;
    const std::uint64_t place = address_, value = number(encoding & 0xfU);
    return value != 0 && (encoding & base_bits) == from_here ? place + value : value;
  }

 private:
  std::uint64_t number(unsigned format) {
    switch (format) {
      case 1:
        return uleb();
      case 2:
        return fixed<std::uint16_t>();
      case 3:
        return fixed<std::uint32_t>();
      case 9:
        return sleb();
      case 10:
        return fixed<std::int16_t>();
      case 11:
        return fixed<std::int32_t>();
      default:
        return fixed<std::uint64_t>();
    }
  }

  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t next = byte();
      value |= (next & 0x7f) << shift;
      if (next < 0x80) return is_signed && next >= 0x40 ? value | ~std::uint64_t{0x7f} << shift : value;
    }
    has_failed_ = true;
    return 0;
  }

  Memory& memory_;
  std::uint64_t address_;
  bool has_failed_ = false;
};

}  // namespace headroom::unwind
