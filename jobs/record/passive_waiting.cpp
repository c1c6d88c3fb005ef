#include "jobs/record/passive_waiting.hpp"

#include <strings.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "io/probe/needed_libraries.hpp"

namespace headroom::jobs {

bool will_wait_passively(const Texts& command) {
  const auto is_set_to = [](const char* name, const char* value) {
    return ::strcasecmp(std::string(trimmed(environment_value(name))).c_str(), value) == 0;
  };
  if (command.empty() || is_set_to("OMP_NUM_THREADS", "1")) return false;
  // A runtime's own variable overrides the standard's.
  const auto is_passive_by = [&](const char* own) {
    return is_set_to(own, "0") || (is_set_to(own, "") && is_set_to("OMP_WAIT_POLICY", "passive"));
  };
  const bool is_gnu_passive = is_passive_by("GOMP_SPINCOUNT");
  const bool is_llvm_passive = is_passive_by("KMP_BLOCKTIME");
  if (!is_gnu_passive && !is_llvm_passive) return false;
  return std::ranges::any_of(probe::needed_libraries(find_program(command.front())), [&](const auto& name) {
    return name.starts_with("libgomp")
               ? is_gnu_passive
               : is_llvm_passive && (name.starts_with("libomp.") || name.starts_with("libiomp"));
  });
}

bool has_switched_often(const std::vector<probe::ThreadCounts>& threads) {
  constexpr double switch_ns = 5'000;
  constexpr double fewest_switches = 10'000;
  double switches = 0;
  double on_cpu_ns = 0;
  for (const probe::ThreadCounts& thread : threads) {
    switches += static_cast<double>(thread.waits);
    on_cpu_ns += static_cast<double>(thread.on_cpu_ns);
  }
  return switches >= fewest_switches && switches * switch_ns > 0.03 * on_cpu_ns;
}

}  // namespace headroom::jobs
