#include "io/binary/steady_state.hpp"

namespace headroom {
namespace {

// Against runs of 8,000 instructions, these keep nine of ten results within 4%.
constexpr std::size_t warm_up_instructions = 120;
constexpr std::size_t measured_instructions = 240;
/// A shorter pattern can be the start-up of a loop that has not filled the pipeline's queues yet.
constexpr unsigned repeating_cycles = 64;
constexpr std::size_t longest_period = 6;

}  // namespace

SteadyState::SteadyState(std::size_t body_size)
    : body_size_(body_size), iterations_((measured_instructions + body_size - 1) / body_size) {}

std::size_t SteadyState::most_instructions() const { return warm_up_instructions + iterations_ * body_size_; }

void SteadyState::add_retirement(unsigned cycle) {
  if (cycles_) return;
  retired_in_.push_back(cycle);
  if (retired_in_.size() % body_size_ == 0) cycles_ = repeating_rate();
  if (!cycles_ && retired_in_.size() == most_instructions()) cycles_ = mean_rate();
}

/// The rate of a pattern of a few iterations that has been repeating exactly for long enough.
std::optional<double> SteadyState::repeating_rate() const {
  const std::size_t last = retired_in_.size() - 1;
  for (std::size_t period = 1; period <= longest_period && 2 * period * body_size_ <= last; ++period) {
    const std::size_t distance = period * body_size_;
    const unsigned cycles = retired_in_[last] - retired_in_[last - distance];
    std::size_t first = last;
    while (first > distance && retired_in_[first - 1] - retired_in_[first - 1 - distance] == cycles) --first;
    const bool is_long_enough = retired_in_[last] - retired_in_[first] >= repeating_cycles;
    if (cycles > 0 && last - first >= distance && is_long_enough) return cycles / static_cast<double>(period);
  }
  return std::nullopt;
}

/// Instructions retire in bursts, so the time for the measured iterations is averaged over many starting
/// points.
double SteadyState::mean_rate() const {
  double cycles = 0;
  const std::size_t first = warm_up_instructions / 2;
  for (std::size_t start = first; start < warm_up_instructions; ++start)
    cycles += retired_in_[start + iterations_ * body_size_] - retired_in_[start];
  return cycles / static_cast<double>((warm_up_instructions - first) * iterations_);
}

}  // namespace headroom
