#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace headroom::perf {

/// Bytes that break the format. The reader adds the file and the offset.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Reads little-endian fields, which need not be aligned, off the front of a record.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view bytes(std::uint64_t count, std::size_t bytes_each = 1) {
    if (count > rest_.size() / bytes_each) throw Damage("a record is shorter than its fields");
    const std::string_view taken = rest_.substr(0, count * bytes_each);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::uint16_t u16() { return integer<std::uint16_t>(); }
  std::uint32_t u32() { return integer<std::uint32_t>(); }
  std::uint64_t u64() { return integer<std::uint64_t>(); }

  /// The text before the first NUL of the rest.
  std::string text() const { return std::string(rest_.substr(0, rest_.find('\0'))); }
  /// A padded length, then NUL-terminated text.
  std::string counted_text() { return ByteCursor(bytes(u32())).text(); }

 private:
  template <class Integer>
  Integer integer() {
    Integer value = 0;
    const std::string_view field = bytes(sizeof value);
    std::memcpy(&value, field.data(), field.size());
    return value;
  }

  std::string_view rest_;
};

}  // namespace headroom::perf
