#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "jobs/probe/system_call.hpp"

namespace headroom::probe {

/// Reads a process's memory through the kernel, a page at a time, so that a wrong address cannot fault.
/// It keeps two neighbouring pages, since a frame often lies across their border.
class ProcessMemory {
 public:
  /// Forgets what was read.
  void open(std::uint32_t thread) {
    thread_ = thread;
    for (Page& page : pages_) page.key = 0;
  }

  bool read(std::uint64_t address, void* to, std::size_t bytes) {
    const std::uint64_t offset = address % page_bytes;
    const Page& page = page_for(address);
    if (key_of(address) != page.key || offset + bytes > page_bytes)
      return read_other_pages(address, static_cast<char*>(to), bytes);
    __builtin_memcpy(to, &page.bytes[offset], bytes);
    return true;
  }

 private:
  static constexpr std::uint64_t page_bytes = 4096;

  struct Page {
    std::uint64_t key = 0;
    std::array<char, page_bytes> bytes{};
  };

  static std::uint64_t key_of(std::uint64_t address) { return address | (page_bytes - 1); }
  Page& page_for(std::uint64_t address) { return pages_[address / page_bytes % pages_.size()]; }

  [[gnu::noinline]] bool read_other_pages(std::uint64_t address, char* to, std::size_t bytes) {
    for (std::size_t done = 0; done < bytes; ++done, ++address) {
      Page& page = page_for(address);
      if (key_of(address) != page.key)
        page.key = fetch(address - address % page_bytes, page.bytes.data()) ? key_of(address) : 0;
      if (page.key == 0) return false;
      to[done] = page.bytes[address % page_bytes];
    }
    return true;
  }

  bool fetch(std::uint64_t address, char* copy) const {
    const auto* page = reinterpret_cast<const char*>(address);  // NOLINT(performance-no-int-to-ptr)
    const iovec to{copy, page_bytes}, from{const_cast<char*>(page), page_bytes};
    const long result = system_call(SYS_process_vm_readv, thread_, &to, 1, &from, 1, 0);
    if (result != -ENOSYS && result != -EPERM) return result == page_bytes;
    // Emulators and some containers lack that call. This one reads the address before it refuses its first
    // argument, so only a page that another thread unmaps at this moment could fault.
    if (address == 0 || system_call(SYS_gettid) != thread_ ||
        system_call(SYS_rt_sigprocmask, -1, page, nullptr, sizeof address) != -EINVAL)
      return false;
    std::copy_n(page, page_bytes, copy);
    return true;
  }

  std::uint32_t thread_ = 0;
  std::array<Page, 2> pages_{};
};

}  // namespace headroom::probe
