#include "stages/gpu_clock.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/gpu/gpu_usage.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "io/perf/header.hpp"

namespace headroom {
namespace {

/// rocprofv3 counts from the node's boot. 0 for a host whose recording does not tell.
std::map<std::string, std::int64_t> boot_times(const RunInput& input) {
  std::map<std::string, std::int64_t> boot_of_host;
  for (const InputPart& part : input.parts) {
    try {
      const perf::Features features = perf::read_header(part.path).features;
      std::int64_t& boot_ns = boot_of_host[features.host];
      if (features.wall_clock_offset_ns && *features.wall_clock_offset_ns < GpuCapture::latest_ns &&
          features.counts_from_boot)
        boot_ns = static_cast<std::int64_t>(*features.wall_clock_offset_ns);
    } catch (const InputError&) {
      boot_of_host[""] = 0;
    }
  }
  return boot_of_host;
}

}  // namespace

GpuClock::GpuClock(const RunInput& input, const std::string& id, const Tables& tables)
    : input_(input), elapsed_s_(metric_value(tables, id, "elapsed_s")) {
  const std::int64_t start_ns = leading_number(summary_value(tables, id, "start_unix_ns")).value_or(0);
  if (start_ns > 0 && start_ns < GpuCapture::latest_ns) start_unix_ns_ = start_ns;
}

void GpuClock::start_no_later_than(std::int64_t unix_ns) {
  start_unix_ns_ = std::min(start_unix_ns_.value_or(unix_ns), unix_ns);
}

GpuClock::Zero GpuClock::zero_of(const GpuSession& session, const GpuCapture& capture) {
  if (session.format() == gpu::Format::nsys_sqlite)
    return {capture.zero_unix_ns, "it does not say when its session started"};
  if (!boot_of_host_) boot_of_host_ = boot_times(input_);
  // rocprofv3 names its folder after the host, unless it is told otherwise.
  const std::string name = !capture.host.empty()        ? capture.host
                           : boot_of_host_->size() == 1 ? boot_of_host_->begin()->first
                                                        : session.path().parent_path().filename().string();
  const auto host = boot_of_host_->find(name);
  if (host != boot_of_host_->end() && host->second != 0) return {host->second};
  if (host != boot_of_host_->end() || boot_of_host_->empty())
    return {.obstacle = "it counts from its node's boot, and the run does not tell when that was"};
  if (!capture.host.empty())
    return {.obstacle =
                fmt::format("it counts from the boot of {}, and the run has no recording from there", name)};
  return {.obstacle =
              "it counts from a node's boot, and its folder is not named after one of the run's nodes"};
}

GpuClock::Tie GpuClock::tie(const GpuSession& session, const GpuCapture& capture) {
  // Ranks start and end apart, and the total time is only that of the longest.
  const double slack_s = 0.1 + 0.1 * elapsed_s_;
  const auto [begin_ns, end_ns] = extent_of(capture);
  if (static_cast<double>(end_ns - begin_ns) / 1e9 > elapsed_s_ + slack_s)
    return {.obstacle = "it lasts longer than the run, so it is of another launch",
            .is_of_another_launch = true};
  if (session.format() == gpu::Format::nsys_csv)
    return {.obstacle = "Nsight's CSV does not say when its session started, as its SQLite export does"};
  if (!start_unix_ns_) return {.obstacle = "the wall-clock time of the run's start is not known"};
  const Zero zero = zero_of(session, capture);
  if (!zero.unix_ns) return {.obstacle = zero.obstacle};
  const std::int64_t run_start_ns = *start_unix_ns_ - *zero.unix_ns;
  if (static_cast<double>(begin_ns - run_start_ns) / 1e9 < -slack_s ||
      static_cast<double>(end_ns - run_start_ns) / 1e9 > elapsed_s_ + slack_s)
    return {.obstacle = "it lies outside the run's time, so it is of another launch",
            .is_of_another_launch = true};
  return {.run_start_ns = run_start_ns};
}

}  // namespace headroom
