#pragma once

#include "analysis/estimates/loop_model.hpp"
#include "analysis/estimates/vector_body.hpp"

namespace headroom::estimates {

/// Costs bodies on the recorded processor, or on the target where only that can run them.
class CoreCosts {
 public:
  /// `add_cycles` replaces the model's latency of a floating-point addition, unless it is absent.
  CoreCosts(CycleModel& model, double add_cycles) : model_(model), add_cycles_(add_cycles) {}

  double latency(const Instruction& instruction) const;
  Dependences dependences(const Body& body, const std::vector<MemoryDependence>& through_memory) const;
  /// Cycles an iteration if none waited for another.
  double throughput(const Body& body) const;
  /// For all its iterations.
  double throughput(const VectorBody& body) const;
  /// Found by costing the body without one kind of work, or with nothing else.
  CoreLimit limit(const Body& body) const;
  double peak_flops_per_cycle(unsigned element_bits) const;

 private:
  CycleModel& model_;
  double add_cycles_;
};

}  // namespace headroom::estimates
