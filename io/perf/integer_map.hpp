#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace headroom::perf {

/// 2^64 / golden ratio: the upper bits of a product with it are well mixed.
constexpr std::uint64_t hash_factor = 0x9e37'79b9'7f4a'7c15;

/// For the lookups that every sample makes. Its entries lie in one array, so each costs one cache line.
template <class Value>
class IntegerMap {
 public:
  /// A new entry is `Value{}`. The reference holds until the next call.
  Value& operator[](std::uint64_t key) {
    if (2 * size_ >= entries_.size()) [[unlikely]] {
      grow();
    }
    std::size_t index = key * hash_factor >> shift_;
    for (; entries_[index].is_used; index = (index + 1) & (entries_.size() - 1)) {
      if (entries_[index].key == key) return entries_[index].value;
    }
    ++size_;
    return (entries_[index] = {key, true}).value;
  }

  std::size_t size() const { return size_; }

  /// In no useful order.
  void for_each(auto visit) const {
    for (const Entry& entry : entries_) {
      if (entry.is_used) visit(entry.key, entry.value);
    }
  }

 private:
  struct Entry {
    std::uint64_t key = 0;
    bool is_used = false;
    Value value{};
  };

  [[gnu::noinline]] void grow() {
    const IntegerMap old = std::exchange(*this, {});
    shift_ = old.shift_ - 1;
    entries_.resize(std::size_t{1} << (64 - shift_));
    old.for_each([this](std::uint64_t key, const Value& value) { (*this)[key] = value; });
  }

  std::vector<Entry> entries_;
  std::size_t size_ = 0;
  unsigned shift_ = 62;
};

}  // namespace headroom::perf
