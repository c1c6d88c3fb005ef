#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "analysis/base/text.hpp"
#include "analysis/calls/own_code.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/loops/speedup.hpp"
#include "analysis/verdict/findings.hpp"

namespace headroom {
namespace {

/// A loop cannot run faster than its data comes.
double within_bandwidth(const LoopEstimateRow& estimate, double speedup) {
  const double ns = is_absent(estimate.measured_ns) ? estimate.modelled_ns : estimate.measured_ns;
  return std::fmin(speedup, std::fmax(ns / estimate.memory_ns, is_absent(estimate.memory_ns) ? speedup : 1));
}

/// Optimisation keeps variables in registers, and inlines the small functions that have no loops.
void advise_on_optimising(const Tables& tables, const RunRow& run, const AdvisedTime& time,
                          std::vector<AdvisedLoop>& loops, std::vector<Finding>& findings) {
  constexpr double loop_speedup = 3;
  constexpr double inlining_speedup = 8;
  std::vector<CompileOptionsRow> units = tables.rows<CompileOptionsRow>(run.run);
  std::set<std::string> partly_optimised;  // modules
  for (const CompileOptionsRow& unit : units) {
    if (unit.level != "-O0") partly_optimised.insert(unit.module);
  }
  std::erase_if(units, [](const CompileOptionsRow& unit) { return unit.level != "-O0"; });
  if (units.empty()) return;
  // A loop in a header belongs to no unit of its name, and is taken to be built like the rest of its module.
  const auto is_unoptimised = [&](const AdvisedLoop& advised) {
    const LoopRow& loop = advised.loop;
    return std::ranges::any_of(units, [&](const CompileOptionsRow& unit) {
      return unit.module == loop.module &&
             (base_name(unit.file) == base_name(loop.file) || !partly_optimised.contains(loop.module));
    });
  };
  double pct = 0;
  Texts files;
  for (const CompileOptionsRow& unit : units) {
    pct += unit.coverage_pct;
    if (files.size() < 3) files.push_back(unit.file.empty() ? unit.module : base_name(unit.file));
  }
  double in_loops = 0;
  double saved = 0;
  const AdvisedLoop* hottest = nullptr;
  const auto weight = [](const AdvisedLoop& loop) {
    return loop.loop.coverage_pct + or_zero(loop.loop.callee_pct);
  };
  for (const AdvisedLoop& loop : loops | std::views::filter(is_unoptimised)) {
    const double share = std::min(loop.share, time.share_of(loop.loop.coverage_pct, loop.loop.elapsed_pct));
    in_loops += share;
    saved += share_saved(share, within_bandwidth(loop.estimate, loop_speedup));
    const bool is_inner = loop.loop.level == "single" || loop.loop.level == "innermost";
    if (is_inner && loop.loop.coverage_pct >= 1 && !is_system_header(loop.loop.file) &&
        (!hottest || weight(loop) > weight(*hottest)))
      hottest = &loop;
  }
  const double share = std::max(time.share_of(pct), in_loops);
  // Without any loop, the input may not have told them.
  saved += share_saved(share - in_loops, in_loops > 0 ? inlining_speedup : loop_speedup);
  add_saving(findings, saved,
             {.kind = "build_flags",
              .subject = "-O2",
              .basis = Basis::predicted,
              .action = "Build with -O2",
              .place = hottest ? hottest->place() : files.front(),
              .evidence = fmt::format("{} is in code that was built without optimisation: {}{}.",
                                      time.share_text(share), fmt::join(files, ", "),
                                      units.size() > files.size() ? " and more" : ""),
              .loop_match = hottest ? hottest->match : absent,
              .share_pct = 100 * share,
              .advice = "Then record again, as that changes where the time goes.",
              .flags = "-O2",
              .flags_speedup = speedup_by_saving(saved)});
  std::erase_if(loops, is_unoptimised);
}

double saved_by_flags(const AdvisedLoop& loop) {
  return or_zero(share_saved(loop.share, loop.loop.speedup_expected));
}

/// Why a loop gains from flags, as the kind of a finding.
std::string_view cause_of_gain(const AdvisedLoop& advised) {
  const LoopRow& loop = advised.loop;
  if (loop.hottest_callee_category == "math" && advised.estimate.affected_pct > 2 * loop.coverage_pct)
    return "math_calls";
  // A sum that must keep its order is added up lane by lane, however packed the rest is.
  const bool is_vectorised = loop.vector_pct >= 70 && loop.bound != "dependence chain";
  return is_vectorised || !advised.estimate.obstacle.empty() ? "build_flags" : "vectorise";
}

void advise_on_flags(const std::string& flags, const std::vector<AdvisedLoop>& loops, const AdvisedTime& time,
                     std::vector<Finding>& findings) {
  // The estimate for a whole program is off by about this factor, so less may be a loss, unless it comes from
  // a clear gain in a few loops.
  constexpr double least_speedup = 1.2;
  constexpr double clear_loop_speedup = 1.5;
  const double speedup = speedup_with_flags(loops, flags);
  if (!(speedup >= 1.05)) return;
  std::vector<const AdvisedLoop*> gaining;
  std::map<std::string_view, double> saved_by_cause;
  double share = 0;
  for (const AdvisedLoop& loop : loops) {
    if (loop.estimate.flags != flags || saved_by_flags(loop) <= 0) continue;
    gaining.push_back(&loop);
    share += loop.share;
    saved_by_cause[cause_of_gain(loop)] += saved_by_flags(loop);
  }
  if (speedup < least_speedup && 1 - 1 / speedup < share_saved(share, clear_loop_speedup)) return;
  std::ranges::stable_sort(gaining, std::greater{},
                           [](const AdvisedLoop* loop) { return saved_by_flags(*loop); });
  const std::string_view cause =
      std::ranges::max_element(saved_by_cause, {}, [](const auto& entry) { return entry.second; })->first;
  const AdvisedLoop& first =
      **std::ranges::find(gaining, cause, [](const AdvisedLoop* loop) { return cause_of_gain(*loop); });
  Texts gains;
  for (const AdvisedLoop* loop : gaining | std::views::take(3)) {
    if (saved_by_flags(*loop) < saved_by_flags(*gaining.front()) / 8) break;
    const std::string& where = loop->loop.source.empty() ? loop->loop.function : loop->loop.source;
    if (std::ranges::none_of(gains, [&](const std::string& gain) { return gain.ends_with(where); }))
      gains.push_back(fmt::format("{:.1f}x at {}", loop->loop.speedup_expected, where));
  }
  const char* const how =
      cause == "vectorise"
          ? saved_by_cause.size() == 1 ? "would vectorise" : "would vectorise or use more of this CPU"
      : cause == "math_calls" ? "would compute faster, with their math calls"
                              : "would use more of this CPU";
  findings.push_back(
      {.kind = std::string(cause),
       .subject = flags,
       .speedup = speedup,
       .basis = Basis::predicted,
       .action = "Build with " + flags,
       .place = first.place(),
       .evidence = fmt::format("Loops with {} {}, and gain about {}.", time.share_text(share), how,
                               fmt::join(gains, ", ")),
       .loop_match = first.match,
       .share_pct = 100 * share,
       .advice =
           fmt::format("Add these options after the present ones, also when linking.{} 'headroom try' "
                       "measures what they bring.",
                       contains(flags, "fast") ? " Fast math changes rounding, so check the results." : ""),
       .flags = flags,
       .flags_speedup = speedup});
}

/// The loops of one module that work on 128-bit vectors, on a CPU with wider ones.
struct NarrowCode {
  double share = 0;
  double saved = 0;
  double wider_share = 0;
  const AdvisedLoop* hottest = nullptr;
};

/// Code from a package, or written with intrinsics, keeps its width whatever flags the user adds.
void advise_on_older_cpus(const Tables& tables, const RunRow& run, const AdvisedTime& time,
                          std::vector<AdvisedLoop>& loops, std::vector<Finding>& findings) {
  const std::string target = summary_value(tables, run.run, "vector_target");
  const std::int64_t cpu_bits = leading_number(trimmed(target.substr(target.find(',') + 1))).value_or(0);
  if (cpu_bits < 256) return;
  // The first doubling brings fused multiply-add too. The second brings less, as it adds no execution units.
  const double speedup = cpu_bits >= 512 ? 2.4 : 2;
  const auto keeps_its_width = [](const AdvisedLoop& advised) {
    return advised.loop.source.empty() || advised.estimate.change == "intrinsics";
  };
  std::map<std::string, NarrowCode> by_module;
  for (const AdvisedLoop& advised : loops) {
    const LoopRow& loop = advised.loop;
    NarrowCode& code = by_module[loop.module];
    if (loop.vector_bits > 128) code.wider_share += advised.share;
    if (loop.vector_bits != 128 || loop.vector_pct < 70 || !keeps_its_width(advised)) continue;
    code.share += advised.share;
    code.saved += share_saved(advised.share, within_bandwidth(advised.estimate, speedup));
    if (!code.hottest) code.hottest = &advised;
  }
  std::erase_if(by_module, [](const auto& entry) {
    return entry.second.share < 0.1 || entry.second.wider_share > entry.second.share / 4;
  });
  for (const auto& [module, code] : by_module) {
    add_saving(
        findings, code.saved,
        {.kind = "build_flags",
         .subject = module,
         .basis = Basis::predicted,
         .action = fmt::format("Use a build of {} for this CPU", module),
         .place = code.hottest->place(),
         .evidence = fmt::format("Its loops with {} work on 128-bit vectors, and this CPU has {} bits.",
                                 time.share_text(code.share), cpu_bits),
         .loop_match = code.hottest->match,
         .share_pct = 100 * code.share,
         .advice = "Install a package that was built for the CPU, or build it yourself. Where the code "
                   "has kernels for each instruction set, choose the widest when you configure it."});
  }
  // The new build is the one action for such code.
  std::erase_if(loops, [&](const AdvisedLoop& advised) {
    return keeps_its_width(advised) && by_module.contains(advised.loop.module);
  });
}

}  // namespace

double speedup_with_flags(const std::vector<AdvisedLoop>& loops, const std::string& flags) {
  double saved = 0;
  for (const AdvisedLoop& loop : loops) saved += loop.estimate.flags == flags ? saved_by_flags(loop) : 0;
  return speedup_by_saving(saved);
}

std::vector<Finding> build_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time,
                                    std::vector<AdvisedLoop>& loops) {
  std::vector<Finding> findings;
  advise_on_optimising(tables, run, time, loops, findings);
  advise_on_older_cpus(tables, run, time, loops, findings);
  std::set<std::string> flag_sets;
  for (const AdvisedLoop& loop : loops) flag_sets.insert(loop.estimate.flags);
  flag_sets.erase("");
  for (const std::string& flags : flag_sets) advise_on_flags(flags, loops, time, findings);
  return findings;
}

}  // namespace headroom
