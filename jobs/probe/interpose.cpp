#include "jobs/probe/interpose.hpp"

#include "jobs/probe/loaded_binaries.hpp"

namespace headroom::probe {

void* NextFunction::look_up() {
  std::uintptr_t found = 0;
  // A probe that was built with an older libc wraps functions, such as __xstat, that a newer one has retired.
  for (const bool is_obsolete : {false, true}) {
    bool is_past_probe = false;
    const bool is_found = any_loaded_binary([&](const dl_phdr_info& binary) {
      if (is_past_probe) found = DynamicSection(binary).function(name_, is_obsolete).begin;
      is_past_probe = is_past_probe || is_probe(binary);
      return found != 0;
    });
    if (is_found) break;
  }
  void* function = at_address<void>(found);
  address_.store(function, std::memory_order_relaxed);
  return function;
}

}  // namespace headroom::probe
