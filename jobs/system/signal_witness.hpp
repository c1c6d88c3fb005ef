#pragma once

#include <vector>

#include "jobs/system/process.hpp"

namespace headroom::jobs {

/// A sleeping member of our process group. Terminals, mpirun and Slurm signal the whole group, `kill` only
/// us, and nothing in a signal tells which it was. It is made while all signals are blocked.
class SignalWitness {
 public:
  SignalWitness() : SignalWitness(make_channel()) {}

  /// Those that it got since the last call, a real-time signal as often as it came.
  std::vector<int> take_signals() const;

 private:
  explicit SignalWitness(std::pair<Descriptor, Descriptor> channel);

  Descriptor channel_;
  Child process_;
};

}  // namespace headroom::jobs
