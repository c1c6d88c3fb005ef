#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

/// Defines a function that the program calls in place of a library's.
#define HEADROOM_EXPORT extern "C" __attribute__((visibility("default")))
/// A library of the program may use a plain word, such as `select` or `stat`, for a function or variable of
/// its own. So `headroom_NAME` replaces NAME only in what was linked to that version of it, which is libc's.
#define HEADROOM_FOR_LIBC_ONLY(name, version) asm(".symver headroom_" #name ", " #name "@" version);
#if defined(__x86_64__)
#define HEADROOM_FIRST_GLIBC "GLIBC_2.2.5"
#define HEADROOM_GLIBC_2_5 "GLIBC_2.5"
#else
#define HEADROOM_FIRST_GLIBC "GLIBC_2.17"
#define HEADROOM_GLIBC_2_5 HEADROOM_FIRST_GLIBC
#endif
#define HEADROOM_RETURN_ADDRESS reinterpret_cast<std::uint64_t>(__builtin_return_address(0))

/// Where the probe is loaded, and where its code ends.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start, etext;

namespace headroom::probe {

class KeptErrno {
 public:
  KeptErrno() = default;
  ~KeptErrno() { errno = value_; }
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;

 private:
  int value_ = errno;
};

/// The function that the program would call without the probe. Other libraries' constructors may need it
/// before ours has run, so it is looked up on first use. Not by dlsym: that may allocate, and the caller may
/// be an allocator that is taking its own lock.
class NextFunction {
 public:
  constexpr explicit NextFunction(const char* name) : name_(name) {}

  template <class Result = int, class... Arguments>
  Result call(Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(address())(arguments...);
  }

  void* address() {
    void* known = address_.load(std::memory_order_relaxed);
    return known ? known : look_up();
  }

 private:
  [[gnu::noinline]] void* look_up();

  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

}  // namespace headroom::probe
