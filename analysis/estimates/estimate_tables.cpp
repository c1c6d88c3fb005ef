#include "analysis/estimates/estimate_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/estimates/wording.hpp"
#include "analysis/hotspots/loop_tables.hpp"
#include "analysis/model/results.hpp"

namespace headroom::estimates {
namespace {

Table empty_estimates_table() {
  return {
      "loop_estimates",
      "What the expected speedups rest on; times are for one iteration of the machine loop on one thread",
      {run_column(), text_column("module", "as in `loops`"), text_column("start", "as in `loops`"),
       real_column("affected_pct", "%",
                   "of all sampled time: its own, and that of math calls that vectorise"),
       real_column("affected_elapsed_pct", "%", "affected_pct, but of the elapsed time where that is sound"),
       text_column("obstacle", "what keeps it from being vectorised; empty if nothing does"),
       integer_column("lanes", "", "iterations in a vector of the target"),
       real_column("working_set_bytes", "B", "touched by a thread until the loop's dearest data is reused"),
       real_column("core_ns", "ns", "with its data in L1"),
       real_column("better_core_ns", "ns", "core_ns once vectorised, or else rebuilt for the target"),
       real_column("memory_ns", "ns", "to move its data"),
       real_column("modelled_ns", "ns", "from the model alone"),
       real_column("measured_ns", "ns", "from its progress between samples, or from counters"),
       real_column("flops_per_byte", "", "for the bytes moved from beyond L1, or else for those accessed"),
       real_column("gflops", "GFlop/s", "of one thread, by measured_ns or else modelled_ns"),
       text_column("explanation", "what limits it"), text_column("suggestion", "what to try"),
       text_column("caveats", "why its range is wide")}};
}

Table roofs_table(const std::string& run, const NodeSpeeds& node, double peak_flops_per_cycle) {
  Table table("roofs", "What one thread can reach, while as many threads as the program's work on its node",
              {run_column(), text_column("roof", "a cache level, memory, or arithmetic"),
               real_column("gigabytes_per_s", "GB/s", "calibrated, for reading"),
               real_column("gflops", "GFlop/s",
                           "the model's peak at the calibrated clock, for the hottest loop's precision")});
  if (!node.is_measured()) return table;
  for (std::size_t level = 0; level <= node.memory_level(); ++level)
    table.add_row({run, node.level_name(level), node.gigabytes_per_s(level), absent});
  table.add_row({run, "arithmetic", absent, peak_flops_per_cycle / node.cycle_ns()});
  return table;
}

class RunEstimator {
 public:
  RunEstimator(const std::string& run, const ModelledRun& modelled, Profile& profile)
      : run_(run),
        modelled_(modelled),
        profile_(profile),
        node_(modelled.calibration),
        total_(profile.total()) {}

  Tables tables() {
    std::vector<const LoopModel*> models;
    std::map<std::tuple<std::string_view, std::string_view, std::uint64_t>, std::size_t> index_of;
    for (const ModelledLoop& loop : modelled_.loops) {
      index_of[{loop.module, loop.build_id, loop.header}] = models.size();
      models.push_back(&loop.model);
    }
    const std::vector<Estimate> estimates = estimate_loops(models, node_);
    std::vector<LoopProfile*> rows;
    rows.reserve(profile_.loops.size());
    for (LoopProfile& row : profile_.loops) rows.push_back(&row);
    std::ranges::stable_sort(rows, std::greater{}, &LoopProfile::self);
    for (LoopProfile* row : rows) {
      in_loops_ += row->self;
      const auto found = index_of.find({row->function.module, row->function.build_id, row->loop.header});
      if (found != index_of.end()) add(modelled_.loops[found->second], estimates[found->second], *row);
    }
    Tables tables;
    tables.add(metrics());
    tables.add(table_);
    tables.add(roofs_table(run_, node_, peak_flops_per_cycle_));
    return tables;
  }

 private:
  void add(const ModelledLoop& loop, const Estimate& estimate, LoopProfile& row) {
    const LoopModel& model = loop.model;
    row.trips = model.trips.count;
    if (is_absent(estimate.speedup)) return;
    const LoopCase about{
        model, estimate, node_, loop.unit, modelled_.target, modelled_.is_x86, row.callee > row.self};
    row.expected = {estimate.speedup, estimate.low, estimate.high, bound_name(about)};
    const double share = (row.self + (model.traits.has_math_calls ? std::fmax(row.callee, 0) : 0)) / total_;
    const double elapsed_share = std::fmin(share * elapsed_factor(row), 1);
    estimated_ += row.self;
    elapsed_shares_ += elapsed_share;
    for (std::size_t end = 0; const double speedup : {estimate.speedup, estimate.low, estimate.high})
      saved_[end++] += elapsed_share * (1 - 1 / speedup);
    if (is_absent(peak_flops_per_cycle_) && model.flops > 0)
      peak_flops_per_cycle_ = model.peak_flops_per_cycle;

    const Traffic& traffic = estimate.traffic;
    const bool is_placed = !is_absent(traffic.working_set_bytes);
    const double bytes = traffic.moved_bytes > 0 ? traffic.moved_bytes : model.accessed_bytes;
    const double ns = is_absent(estimate.measured_ns) ? estimate.modelled_ns : estimate.measured_ns;
    table_.add_row({run_, loop.module, fmt::format("{:x}", loop.header), 100 * share, 100 * elapsed_share,
                    obstacle_name(model.obstacle), model.lanes, traffic.working_set_bytes, estimate.core_ns,
                    estimate.better_core_ns, is_placed ? traffic.ns() : absent, estimate.modelled_ns,
                    estimate.measured_ns, is_placed ? model.flops / bytes : absent, model.flops / ns,
                    explanation(about), suggestion(about), caveats(about)});
  }

  /// From a share of the sampled time to one of the elapsed time.
  double elapsed_factor(const LoopProfile& row) const {
    const ProfileScale scale(profile_);
    const double factor = scale.elapsed_percent(row.longest) / scale.percent(row.self);
    return std::isfinite(factor) ? factor : 1;
  }

  Table metrics() const {
    const ProfileGaps& gaps = profile_.gaps;
    std::string_view gap =
        2 * estimated_ < in_loops_ ? "The loops that hold most of the time could not be modelled." : "";
    for (const std::string* earlier : {&gaps.cycle_model, &gaps.loops, &gaps.time})
      gap = earlier->empty() ? gap : *earlier;
    // Loops that run side by side on different threads can add up to more than the elapsed time.
    MetricRows metrics(run_, profile_.doubt);
    for (std::size_t end = 0;
         const char* name : {"speedup_expected", "speedup_expected_low", "speedup_expected_high"})
      metrics.add(name, 1 / (1 - saved_[end++] / std::max(elapsed_shares_, 1.0)), gap);
    return metrics.table();
  }

  const std::string& run_;
  const ModelledRun& modelled_;
  Profile& profile_;
  NodeSpeeds node_;
  double total_;
  double in_loops_ = 0;
  double estimated_ = 0;
  double elapsed_shares_ = 0;
  std::array<double, 3> saved_{};  ///< shares of the elapsed time: expected, low and high
  double peak_flops_per_cycle_ = absent;
  Table table_ = empty_estimates_table();
};

}  // namespace

Tables estimate_run(const std::string& run, const ModelledRun& modelled, Profile& profile) {
  return RunEstimator(run, modelled, profile).tables();
}

}  // namespace headroom::estimates
