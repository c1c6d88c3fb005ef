#include "jobs/record/sampling_pace.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <string>

#include "analysis/base/text.hpp"
#include "io/unwind/frame.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {

probe::TimerClock safe_timer_clock() {
  utsname system{};
  ::uname(&system);
  const std::string release = system.release;
  const char* first_safe = unwind::this_machine == unwind::Machine::aarch64 ? "6.1" : "5.10";
  // Distributions take features back to their older kernels.
  const auto lists_it = [](const std::string& configuration) {
    return contains(text_of(configuration), "\nCONFIG_POSIX_CPU_TIMERS_TASK_WORK=y");
  };
  const bool is_safe = ::strverscmp(system.release, first_safe) >= 0 || lists_it("/boot/config-" + release) ||
                       lists_it("/lib/modules/" + release + "/config");
  return is_safe ? probe::TimerClock::all_time : probe::TimerClock::user_time;
}

void LateStarts::note(std::string_view schedstat) {
  constexpr std::uint64_t long_wait_ns = 1'000'000;
  std::uint64_t on_cpu_ns = 0, preempted_ns = 0;
  std::istringstream(std::string(schedstat)) >> on_cpu_ns >> preempted_ns;
  if (on_cpu_ns < probe::short_life_ns && preempted_ns > long_wait_ns) ++count_;
}

std::uint64_t sample_period_ns(std::uint64_t first_period_ns, std::uint64_t age_ns, double bytes_per_sample) {
  constexpr double minute_ns = 60e9, most_minutes = 60, usual_bytes = 64;
  const double minutes = static_cast<double>(age_ns) / minute_ns;
  if (minutes <= 1) return first_period_ns;
  const double factor = std::min(minutes, most_minutes) * std::max(1.0, bytes_per_sample / usual_bytes);
  return static_cast<std::uint64_t>(factor * static_cast<double>(first_period_ns));
}

}  // namespace headroom::jobs
