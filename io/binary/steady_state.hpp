#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace headroom {

/// Reads the cycles per iteration of a simulated loop from the times at which its instructions retire, after
/// as few of them as will do: simulation is the slowest part of the loop analysis.
class SteadyState {
 public:
  explicit SteadyState(std::size_t body_size);

  /// The result is known after this many instructions at the latest.
  std::size_t most_instructions() const;
  /// In program order.
  void add_retirement(unsigned cycle);
  std::optional<double> cycles() const { return cycles_; }

 private:
  std::optional<double> repeating_rate() const;
  double mean_rate() const;

  std::size_t body_size_;
  std::size_t iterations_;  ///< measured after the warm-up
  std::vector<unsigned> retired_in_;
  std::optional<double> cycles_;
};

}  // namespace headroom
