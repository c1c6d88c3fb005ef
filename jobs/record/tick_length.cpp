#include "jobs/record/tick_length.hpp"

#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

/// The quickest of several, since one may be interrupted between the two clocks.
TickReading read_both_clocks() {
  TickReading best;
  std::uint64_t shortest_ns = UINT64_MAX;
  for (int attempt = 0; attempt < 16; ++attempt) {
    const std::uint64_t before_ns = probe::now_ns();
    const std::uint64_t ticks = probe::ticks();
    const std::uint64_t taken_ns = probe::now_ns() - before_ns;
    if (taken_ns >= shortest_ns) continue;
    shortest_ns = taken_ns;
    best = {ticks, before_ns + taken_ns / 2};
  }
  return best;
}

std::uint64_t tick_length_between(const TickReading& first, const TickReading& last) {
  if (last.ticks <= first.ticks) return 0;
  const double tick_ns =
      static_cast<double>(last.time_ns - first.time_ns) / static_cast<double>(last.ticks - first.ticks);
  return static_cast<std::uint64_t>(std::ldexp(tick_ns, probe::tick_length_bits));
}

}  // namespace

std::uint64_t measure_tick_length() {
  if (text_of("/sys/devices/system/clocksource/clocksource0/current_clocksource") != "tsc") return 0;
  const TickReading first = read_both_clocks();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return tick_length_between(first, read_both_clocks());
}

TickConverter::TickConverter(std::uint64_t tick_length) : counts_ticks_(tick_length != 0) {
  if (counts_ticks_) first_ = before_ = latest_ = read_both_clocks();
}

std::uint64_t TickConverter::advance() {
  if (!counts_ticks_) return probe::now_ns();
  before_ = std::exchange(latest_, read_both_clocks());
  recent_tick_length_ = tick_length_between(before_, latest_);
  mean_tick_length_ = tick_length_between(first_, latest_);
  return latest_.ticks;
}

}  // namespace headroom::jobs
