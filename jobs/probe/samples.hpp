#pragma once

#include "analysis/model/sampled_state.hpp"
#include "jobs/probe/unwinder.hpp"

namespace headroom::probe {

/// The time that a sample should stand for. It grows as the run goes on, and is 0 if none are wanted.
inline std::uint64_t sampling_period_ns() {
  return control->sample_period_ns.load(std::memory_order_relaxed);
}

/// From 0 to below 1.
double random_fraction();

/// Systematic sampling with a random start: one sample for each period of time, which is unbiased however
/// short the thread's life is and however the period changes.
class Thinning {
 public:
  /// Takes some more time. Returns the whole periods that end in it, as a time; mostly 0 if it is short.
  std::uint64_t weight_ns(std::uint64_t time_ns, std::uint64_t period_ns);

 private:
  double phase_ = 0;
  std::uint32_t image_ = 0;  ///< in which the phase was drawn: forked children must not share one
};

/// From a signal handler, and stamped with the present time.
void send_interrupted_sample(const Writer& writer, SampledState state, std::uint64_t period_ns,
                             const ucontext_t& context);
/// From a wrapper, when the function that it wraps has returned.
void send_blocked_sample(SampledState state, std::uint64_t period_ns, const void* callee);

}  // namespace headroom::probe
