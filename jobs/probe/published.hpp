#pragma once

#include <atomic>
#include <cstdint>

namespace headroom::probe {

/// A value that any thread or signal handler may read or replace without waiting: whoever meets a writer
/// fails.
template <class Plain>
class Published {
 public:
  /// `value` is spoilt on failure.
  bool load(Plain& value) const {
    const std::uint64_t version = version_.load(std::memory_order_acquire);
    copy(value_, value);
    std::atomic_thread_fence(std::memory_order_acquire);
    return version % 2 == 0 && version == version_.load(std::memory_order_relaxed);
  }

  void store(const Plain& value) {
    std::uint64_t version = version_.load(std::memory_order_relaxed) & ~std::uint64_t{1};
    if (!version_.compare_exchange_strong(version, version + 1)) return;
    std::atomic_thread_fence(std::memory_order_release);
    copy(value, value_);
    version_.store(version + 2, std::memory_order_release);
  }

 private:
  static void copy(const Plain& from, Plain& to) {
    using Word [[gnu::may_alias]] = std::uint64_t;
    static_assert(alignof(Plain) == sizeof(Word));
    for (std::size_t index = 0; index < sizeof from / sizeof(Word); ++index) {
      __atomic_store_n(reinterpret_cast<Word*>(&to) + index,
                       __atomic_load_n(reinterpret_cast<const Word*>(&from) + index, __ATOMIC_RELAXED),
                       __ATOMIC_RELAXED);
    }
  }

  std::atomic<std::uint64_t> version_ = 0;
  Plain value_{};
};

}  // namespace headroom::probe
