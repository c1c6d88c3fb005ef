#include "jobs/probe/samples.hpp"

#include "jobs/probe/system_call.hpp"

namespace headroom::probe {

double random_fraction() {
  std::uint64_t bits = kernel_clock_ns(CLOCK_MONOTONIC) + (std::uint64_t{this_thread.tid} << 40);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e37'79b9'7f4a'7c15;
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

std::uint64_t Thinning::weight_ns(std::uint64_t time_ns, std::uint64_t period_ns) {
  if (period_ns == 0) return 0;
  if (image_ != this_image) phase_ = random_fraction();
  image_ = this_image;
  phase_ += static_cast<double>(time_ns) / static_cast<double>(period_ns);
  const auto periods = static_cast<std::uint64_t>(phase_);
  phase_ -= static_cast<double>(periods);
  return periods * period_ns;
}

void send_sample(const Writer& writer, SampledState state, std::uint64_t period_ns, Chain chain,
                 const Registers& registers) {
  const SampleBody sample{period_ns, state, registers};
  if (!writer.send(MessageKind::sample, bytes_of(sample), bytes_of_chain(chain))) ++control->lost_samples;
}

void send_blocked_sample(SampledState state, std::uint64_t period_ns, const void* callee) {
  const Writer writer;
  if (writer && sampling_period_ns() != 0) send_sample(writer, state, period_ns, own_chain(writer, callee));
}

}  // namespace headroom::probe
