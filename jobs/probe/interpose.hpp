#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

/// Defines a function that the program calls in place of a library's.
#define HEADROOM_EXPORT extern "C" __attribute__((visibility("default")))
#define HEADROOM_RETURN_ADDRESS reinterpret_cast<std::uint64_t>(__builtin_return_address(0))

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
/// before ours has run, so it is looked up on first use.
class NextFunction {
 public:
  /// `version` is for the functions of which an unversioned look-up may give the obsolete one.
  constexpr explicit NextFunction(const char* name, const char* version = nullptr)
      : name_(name), version_(version) {}

  template <class Result = int, class... Arguments>
  Result call(Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(address())(arguments...);
  }

  void* address() {
    void* known = address_.load(std::memory_order_relaxed);
    return known ? known : look_up();
  }

 private:
  [[gnu::noinline]] void* look_up() {
    const KeptErrno kept;
    void* found = ::dlsym(RTLD_NEXT, name_);
    Dl_info plain{};
    Dl_info versioned{};
    // Another preloaded library's function has no version, and must not be passed over.
    if (void* exact = version_ ? ::dlvsym(RTLD_NEXT, name_, version_) : nullptr;
        exact && exact != found && ::dladdr(found, &plain) != 0 && ::dladdr(exact, &versioned) != 0 &&
        plain.dli_fbase == versioned.dli_fbase)
      found = exact;
    ::dlerror();
    address_.store(found, std::memory_order_relaxed);
    return found;
  }

  const char* name_;
  const char* version_;
  std::atomic<void*> address_ = nullptr;
};

}  // namespace headroom::probe
