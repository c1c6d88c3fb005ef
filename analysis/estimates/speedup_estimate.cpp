#include "analysis/estimates/speedup_estimate.hpp"

#include <algorithm>

namespace headroom::estimates {
namespace {

/// To refill the pipeline, and then to load and test the data of the next branch.
constexpr double branch_miss_cycles = 28;
/// So many instructions of later instances can run ahead of a chain.
constexpr double window_instructions = 150;
/// For entering a vectorised loop and choosing among its versions, and for summing the lanes of a reduction.
constexpr double entry_cycles = 3;
constexpr double reduction_end_cycles = 2;
/// GCC tests no more pairs of arrays for overlap at run time.
constexpr unsigned most_tested_overlaps = 10;
constexpr double large_body_instructions = 150;
constexpr double beyond_caches_bytes = 1e12;

/// The core and the memory system work at the same time, but not perfectly so when both are nearly busy.
double overlapped(double core_ns, double memory_ns) {
  return std::cbrt(std::pow(core_ns, 3) + std::pow(memory_ns, 3));
}

/// The parts of an iteration's time that the evidence may leave open.
struct Conditions {
  double memory_ns = 0;
  double branch_misses = 0;
  double core_factor = 1;
};

class LoopEstimator {
 public:
  LoopEstimator(const LoopModel& model, const NodeSpeeds& node)
      : model_(model), node_(node), sweep_(model, scalar_cycles(model.recorded) * node.cycle_ns()) {}

  double sweep_ns() const { return sweep_.iterations() * time_now({sweep_.traffic(node_, 0).ns()}); }

  SpeedupEstimate estimate(double other_bytes) const {
    if (is_absent(model_.recorded.throughput) || is_absent(better_cycles())) return {};
    const Reals& caches = node_.calibration().cache_bytes;
    SpeedupEstimate result{.traffic =
                               sweep_.traffic(node_, sweep_.is_seen() ? other_bytes : caches.back() / 2)};
    Conditions likely{result.traffic.ns(), likely_branch_misses()};
    result.modelled_ns = time_now(likely);
    result.measured_ns = measured_ns(result.modelled_ns);
    if (!is_absent(result.measured_ns)) likely = fitted(likely, result.measured_ns);
    result.core_ns = core_now(likely);
    result.better_core_ns = likely.core_factor * better_cycles() * node_.cycle_ns();
    // Data that was not seen may be anywhere from L1 to memory.
    const double unseen =
        std::sqrt(speedup_with_data_in(0, likely) * speedup_with_data_in(beyond_caches_bytes, likely));
    result.speedup = std::max(sweep_.is_seen() ? speedup(likely) : unseen, 1.0);
    add_range(likely, result);
    add_bound(likely, result);
    if (!sweep_.is_seen()) result.traffic.working_set_bytes = absent;
    return result;
  }

 private:
  bool is_vectorised() const { return model_.obstacle == Obstacle::none; }

  /// The part of a dependence chain that costs time. Out-of-order execution overlaps short instances of the
  /// loop, unless each needs the result of the one before.
  double exposed_chain(double chain_cycles, double instructions_an_iteration) const {
    if (model_.obstacle == Obstacle::recurrence) return chain_cycles;
    return chain_cycles * std::fmin(model_.trips.count * instructions_an_iteration / window_instructions, 1);
  }

  double scalar_cycles(const CoreCycles& cycles) const {
    return std::max(cycles.throughput + cycles.calls, exposed_chain(cycles.chain, model_.instructions));
  }

  /// Iterations that fill no vector take one step of half the width if they can, and the rest go one by one.
  double better_cycles() const {
    const double scalar = scalar_cycles(model_.recompiled);
    if (!is_vectorised()) return scalar;
    const CoreCycles& cycles = model_.vectorised;
    const double lanes = model_.lanes;
    const double vector =
        std::max(cycles.throughput + cycles.calls, exposed_chain(cycles.chain, model_.instructions / lanes));
    const double trips = model_.trips.count;
    if (is_absent(trips)) return vector;
    const double rest =
        model_.trips.varies ? std::min((lanes - 1) / 2, trips) : std::fmod(std::round(trips), lanes);
    const double half_steps = lanes >= 4 && 2 * rest >= lanes ? 1 : 0;
    const double fixed = entry_cycles + (model_.traits.has_reduction ? reduction_end_cycles : 0);
    return ((trips - rest + half_steps * lanes) * vector + (rest - half_steps * lanes / 2) * scalar + fixed) /
           trips;
  }

  /// At least a third of the time that mispredictions cost shows in the samples behind the branches.
  double likely_branch_misses() const {
    if (!is_absent(model_.counted.branch_misses)) return model_.counted.branch_misses;
    const BranchEvidence& branches = model_.branches;
    const double stalled_cycles =
        scalar_cycles(model_.recorded) * branches.stalled_share / (1 - branches.stalled_share);
    return std::min(branches.suspected_misses, 3 * stalled_cycles / branch_miss_cycles);
  }

  double branch_ns(const Conditions& conditions) const {
    return conditions.branch_misses * branch_miss_cycles * node_.cycle_ns();
  }
  double core_now(const Conditions& conditions) const {
    return conditions.core_factor * scalar_cycles(model_.recorded) * node_.cycle_ns() + branch_ns(conditions);
  }
  double time_now(const Conditions& conditions) const {
    return overlapped(core_now(conditions), conditions.memory_ns);
  }

  double speedup(const Conditions& conditions) const {
    const double core_ns = conditions.core_factor * better_cycles() * node_.cycle_ns() +
                           (is_vectorised() ? 0 : branch_ns(conditions));
    return time_now(conditions) / overlapped(core_ns, conditions.memory_ns);
  }

  double speedup_with_data_in(double working_set_bytes, Conditions conditions) const {
    conditions.memory_ns = sweep_.traffic(node_, working_set_bytes).ns();
    return speedup(conditions);
  }

  /// An iteration's time, from counters or from how far a stream moves between two samples. A loop that
  /// starts over between samples can seem to move steadily at a wrong rate. So a rate counts only if one pass
  /// over the data lasts longer than a sampling period, or if pairs at many different intervals agree on it.
  double measured_ns(double modelled_ns) const {
    const double counted_ns =
        is_absent(model_.counted.ns) ? model_.counted.cycles * node_.cycle_ns() : model_.counted.ns;
    // The counts leave out the called functions.
    if (!is_absent(counted_ns) && model_.recorded.calls == 0) return counted_ns;
    double fastest_ns = absent;
    for (const DataStream& stream : model_.streams) {
      if (stream.is_advance_confirmed && stream.advance_ns < 20 * modelled_ns)
        fastest_ns = std::fmin(fastest_ns, stream.advance_ns);
      const double lap = stream.extent_bytes() / stream.stride_bytes;
      if (lap * std::min(modelled_ns, stream.advance_ns) > 1.5 * model_.activity.period_ns &&
          stream.advance_ns < 8 * modelled_ns)
        fastest_ns = std::fmin(fastest_ns, stream.advance_ns);
    }
    return fastest_ns;
  }

  /// Adjusts the conditions until the model gives the measured time. Mispredictions are the least certain
  /// part, so their number is changed first. What remains scales the core's and the memory's time, each by
  /// its share of the whole.
  Conditions fitted(Conditions conditions, double measured_ns) const {
    if (model_.branches.random_misses > 0 && is_absent(model_.counted.branch_misses)) {
      const double excess_ns = measured_ns - time_now({conditions.memory_ns});
      conditions.branch_misses =
          std::clamp(excess_ns / branch_ns({.branch_misses = 1}), 0.0, 1.5 * model_.branches.random_misses);
    }
    for (int round = 0; round < 8; ++round) {
      const double error = measured_ns / time_now(conditions);
      const double memory_share = conditions.memory_ns / (conditions.memory_ns + core_now(conditions));
      conditions.memory_ns *= std::pow(error, std::min(2 * memory_share, 1.0));
      conditions.core_factor *= std::pow(error, 1 - memory_share);
    }
    return conditions;
  }

  void add_range(const Conditions& likely, SpeedupEstimate& result) const {
    double low = std::min(speedup(likely), result.speedup);
    double high = result.speedup;
    const auto consider = [&](Uncertainty uncertainty, std::initializer_list<double> speedups) {
      if (std::min(speedups) < result.speedup / 1.1 || std::max(speedups) > result.speedup * 1.1)
        result.uncertainties.push_back(uncertainty);
      low = std::min(low, std::min(speedups));
      high = std::max(high, std::max(speedups));
    };
    const auto with_memory = [&](double memory_ns) {
      return speedup({memory_ns, likely.branch_misses, likely.core_factor});
    };
    const auto with_misses = [&](double misses) {
      return speedup({likely.memory_ns, misses, likely.core_factor});
    };
    if (!sweep_.is_seen())
      consider(Uncertainty::no_registers,
               {speedup_with_data_in(0, likely), speedup_with_data_in(beyond_caches_bytes, likely)});
    if (!node_.is_measured() && sweep_.is_seen())
      consider(Uncertainty::no_calibration,
               {with_memory(likely.memory_ns / 2), with_memory(likely.memory_ns * 2)});
    if (is_absent(result.measured_ns) && is_absent(model_.counted.branch_misses)) {
      consider(Uncertainty::branch_prediction,
               {with_misses(likely.branch_misses / 2),
                with_misses(std::lerp(likely.branch_misses, model_.branches.random_misses, 0.1))});
    }
    if (is_vectorised()) {
      const LoopTraits& traits = model_.traits;
      if (traits.overlap_pairs > most_tested_overlaps) consider(Uncertainty::overlap, {1.0});
      if (traits.has_gathers) consider(Uncertainty::gathers, {std::sqrt(result.speedup)});
      if (traits.has_math_calls)
        consider(Uncertainty::math_library, {result.speedup / 1.3, result.speedup * 1.3});
      if (model_.instructions > large_body_instructions) consider(Uncertainty::large_body, {1.0});
    }
    // The model's own error, which grows with the change that it predicts.
    const double margin = is_vectorised() ? 1.4 : 1.3;
    result.low = std::max(low / margin, std::min(low, 1.0) / 1.15);
    result.high = high * margin;
  }

  void add_bound(const Conditions& likely, SpeedupEstimate& result) const {
    const CoreCycles& cycles = model_.recorded;
    const double core_ns = core_now(likely);
    const bool is_chained = exposed_chain(cycles.chain, model_.instructions) > 1.05 * cycles.throughput;
    result.limit = is_chained ? CoreLimit::dependence_chain : model_.limit;
    if (model_.traits.chases_pointers && likely.memory_ns > 0) {
      result.bound = Bound::latency;
    } else if (likely.memory_ns > 0.8 * core_ns && sweep_.is_seen()) {
      result.bound =
          result.traffic.random_ns > result.traffic.streaming_ns ? Bound::latency : Bound::bandwidth;
    } else if (2 * branch_ns(likely) > core_ns) {
      result.bound = Bound::branches;
    } else if (cycles.calls > cycles.throughput) {
      result.bound = Bound::calls;
    } else if (model_.trips.count < std::max(2.0 * model_.lanes, 9.0) &&
               model_.trips.count * model_.instructions < window_instructions) {
      result.bound = Bound::short_trips;
    }
  }

  const LoopModel& model_;
  const NodeSpeeds& node_;
  DataSweep sweep_;
};

}  // namespace

std::vector<SpeedupEstimate> estimate_loops(std::span<const LoopModel* const> loops, const NodeSpeeds& node) {
  std::vector<LoopEstimator> estimators;
  estimators.reserve(loops.size());
  Reals sweep_ns;
  for (const LoopModel* loop : loops) sweep_ns.push_back(estimators.emplace_back(*loop, node).sweep_ns());
  std::vector<SpeedupEstimate> estimates;
  for (const double other_bytes : bytes_between_sweeps(loops, sweep_ns))
    estimates.push_back(estimators[estimates.size()].estimate(other_bytes));
  return estimates;
}

}  // namespace headroom::estimates
