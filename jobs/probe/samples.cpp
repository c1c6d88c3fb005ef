#include "jobs/probe/samples.hpp"

#include <cstddef>

#include "jobs/probe/interrupted.hpp"
#include "jobs/probe/system_call.hpp"

namespace headroom::probe {
namespace {

void send_sample(const Writer& writer, std::string_view body, Chain chain) {
  if (!writer.send(MessageKind::sample, body, bytes_of_chain(chain))) ++control->lost_samples;
}

}  // namespace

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

void send_interrupted_sample(const Writer& writer, SampledState state, std::uint64_t period_ns,
                             const ucontext_t& context) {
  static constinit thread_local unsigned user_samples = 0;
  struct {
    SampleBody body;
    unwind::Spills spills;
  } sample{{period_ns, state, registers_of(context)}, {}};
  static_assert(offsetof(decltype(sample), spills.words) == sizeof(SampleBody));
  if (state == SampledState::user && user_samples++ % unwind::samples_for_each_with_spills == 0)
    find_spills(writer, context, sample.spills);
  sample.body.spill_bytes = sample.spills.bytes().size();
  send_sample(writer, bytes_of(sample).substr(0, sizeof sample.body + sample.body.spill_bytes),
              interrupted_chain(writer, context));
}

void send_blocked_sample(SampledState state, std::uint64_t period_ns, const void* callee) {
  const Writer writer;
  if (writer && sampling_period_ns() != 0)
    send_sample(writer, bytes_of(SampleBody{period_ns, state}), own_chain(writer, callee));
}

}  // namespace headroom::probe
