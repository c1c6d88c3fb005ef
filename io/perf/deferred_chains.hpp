#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom::perf {

// Newer than the kernel headers of most clusters.
inline constexpr std::uint32_t deferred_chain_record = 22;
inline constexpr auto deferred_user_context = static_cast<std::uint64_t>(-640);

/// The kernel can put off the user part of a call chain until the thread returns to user mode. The chain then
/// ends in `deferred_user_context` and a cookie, and a record with that cookie has the addresses. It can be
/// in another CPU's buffer, and so anywhere in the file.
class DeferredChains {
 public:
  /// `tid` is 0 if the record does not tell.
  void add(std::string_view body, std::uint32_t tid);
  /// After the last add().
  void finish();
  /// 8 bytes an address; none if the record was lost.
  std::optional<std::string_view> find(std::uint64_t cookie, std::uint32_t tid) const;

 private:
  struct Entry {
    std::uint64_t cookie = 0;
    std::uint32_t tid = 0;
    std::uint32_t chain = 0;

    auto operator<=>(const Entry&) const = default;
  };

  std::vector<Entry> entries_;
  std::map<std::string, std::uint32_t, std::less<>> number_of_chain_;  ///< until finish()
  std::vector<std::string> chains_;
  std::size_t kept_bytes_ = 0;
};

}  // namespace headroom::perf
