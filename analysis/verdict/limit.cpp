#include "analysis/verdict/limit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "analysis/calls/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/model/events.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/rows.hpp"

namespace headroom {
namespace {

std::vector<TimeShare> parts_of_trace(const Tables& tables, const std::string& run) {
  const double useful_pct = metric_value(tables, run, "parallel_efficiency_pct");
  double threads = 0;
  double mpi_s = 0;
  for (const TraceThreadRow& thread : tables.rows<TraceThreadRow>(run)) {
    if (!(thread.useful_s > 0)) continue;
    threads += 1;
    mpi_s += or_zero(thread.mpi_s);
  }
  const double mpi_pct = 100 * mpi_s / threads / metric_value(tables, run, "elapsed_s");
  if (is_absent(useful_pct) || !std::isfinite(mpi_pct)) return {};
  const double lost_pct = 100 - useful_pct;
  return {{"compute", useful_pct}, {"mpi", std::min(mpi_pct, lost_pct)}, {"other", lost_pct - mpi_pct}};
}

std::vector<TimeShare> parts_of_categories(const Tables& tables, const std::string& run) {
  std::map<std::string, double> by_kind;
  for (const CategoryRow& row : tables.rows<CategoryRow>(run)) {
    const std::string& name = row.category;
    const bool is_a_kind = name == "mpi" || name == "openmp" || name == "gpu" || name == "io";
    by_kind[is_a_kind ? name : name == "pthread" ? "locks" : "compute"] += or_zero(row.coverage_pct);
  }
  std::vector<TimeShare> parts;
  parts.reserve(by_kind.size());
  for (const auto& [kind, pct] : by_kind) parts.push_back({kind, pct});
  return parts;
}

struct LimitWords {
  std::string_view kind;
  const char* opening;   ///< if most of the time is of this kind
  const char* activity;  ///< follows "N% of the wall time goes"
};

constexpr auto limit_words = std::to_array<LimitWords>(
    {{"compute", "This run is compute-bound", "to computing"},
     {"mpi", "This run is MPI-bound", "to MPI"},
     {"openmp", "This run is limited by its use of threads", "to waiting and overhead in OpenMP"},
     {"io", "This run is I/O-bound", "to I/O"},
     {"kernel", "This run is limited by the operating system", "to the kernel"},
     {"gpu", "This run is limited by its calls to the GPU", "to the GPU's driver"},
     {"locks", "This run is limited by its use of threads", "to waiting for locks and other threads"},
     {"sleep", "This run mostly waits", "to sleeping or waiting for other processes"},
     {"preempted", "This run lacks CPUs", "to waiting for a CPU"},
     {"idle", "This run leaves its threads idle", "to threads that have not started or have ended"},
     {"paused", "The input does not show what limits this run", "to pauses of the collection"},
     {"other", "The threads of this run often do not compute", "to states other than computing and MPI"},
     {"unknown", "The input does not show what limits this run", "to something that has no samples"}});

/// A kind from a later release counts as unknown.
const LimitWords& words_for_kind(std::string_view kind) {
  const auto* const found = std::ranges::find(limit_words, kind, &LimitWords::kind);
  return found == limit_words.end() ? limit_words.back() : *found;
}

std::string doubt_reason(const std::string& doubt) {
  static const std::map<std::string, std::string> reasons{
      {"preempted", "threads were ready to run but had no CPU"},
      {"exit_status", "the program ended with an error"},
      {"throttled", "the kernel paused the sampling"},
      {"separate_launches", "its ranks were not recorded at the same time"},
      {"filtered", "only a part of its samples counts"},
      {"no_functions", "the profile has no functions"}};
  const auto found = reasons.find(doubt);
  return found == reasons.end() ? fmt::format("of the warning '{}'", doubt) : found->second;
}

class LimitWriter {
 public:
  LimitWriter(const Tables& tables, const std::string& run)
      : tables_(tables), run_(run), split_(time_split(tables, run)) {}

  std::string sentences() const {
    const std::string doubt = tables_.first<RunRow>(run_).value_or(RunRow{}).doubt;
    if (doubt.empty()) {
      if (split_.parts.empty()) return on_devices();
      const std::string detail = on_main_part();
      return on_split() + (detail.empty() ? "" : " " + detail);
    }
    const std::string warning = fmt::format("run is in doubt, because {}.", doubt_reason(doubt));
    if (split_.parts.empty()) return "This " + warning;
    // A thread without a CPU makes the others wait, so only computing can then be named as the limit.
    if (doubt == "preempted" && split_.pct_of("compute") < clear_majority_pct)
      return fmt::format("This {} Record it again on idle cores to see what limits it.", warning);
    return fmt::format("{} The {}", on_split(), warning);
  }

 private:
  static constexpr double clear_majority_pct = 65;
  static constexpr double notable_pct = 15;
  static constexpr std::size_t longest_name = 60;

  std::string on_split() const {
    const TimeShare& first = split_.parts.front();
    const bool has_second = split_.parts.size() > 1 && split_.parts[1].pct >= notable_pct;
    const char* opening = words_for_kind(first.kind).opening;
    if (first.pct < 50) opening = "No one thing limits this run";
    if (first.kind == "compute" && first.pct >= 50 && first.pct < clear_majority_pct)
      opening = "This run is only partly compute-bound";
    std::string text =
        fmt::format("{}: {:.0f}% of the {} time goes {}", opening, first.pct,
                    split_.is_of_cpu_time ? "CPU" : "wall", words_for_kind(first.kind).activity);
    if (has_second)
      text +=
          fmt::format(", and {:.0f}% {}", split_.parts[1].pct, words_for_kind(split_.parts[1].kind).activity);
    return text + '.';
  }

  /// Of computing if that is most of the time, and else of the largest other part.
  std::string on_main_part() const {
    const auto other =
        std::ranges::find_if(split_.parts, [](const TimeShare& part) { return part.kind != "compute"; });
    if (split_.pct_of("compute") >= clear_majority_pct || other == split_.parts.end() ||
        other->pct < notable_pct)
      return on_computing();
    if (other->kind == "gpu") return on_devices();
    if (other->kind == "mpi" && start_pct() > other->pct / 2)
      return "Most of the time in MPI is in starting and ending it.";
    const bool is_parallel =
        other->kind == "mpi" || other->kind == "openmp" || other->kind == "idle" || other->kind == "other";
    const std::string losses = is_parallel ? on_losses(*other) : "";
    return losses.empty() ? on_place(*other) : losses;
  }

  double start_pct() const {
    double pct = 0;
    for (const WallPlaceRow& row : tables_.rows_where(run_, &WallPlaceRow::kind, "mpi"))
      pct += role_of_mpi_call(row.call) == RegionRole::start_or_end ? row.pct : 0;
    double of_calls_pct = 0;
    for (const MpiCallRow& row : tables_.rows<MpiCallRow>(run_))
      of_calls_pct += role_of_mpi_call(row.call) == RegionRole::start_or_end ? or_zero(row.time_pct) : 0;
    return tables_.count<WallPlaceRow>(run_) > 0 ? pct : of_calls_pct;
  }

  /// The largest loss among the POP factors, if it is as large as a third of the part.
  std::string on_losses(const TimeShare& part) const {
    const TimeLosses losses = time_losses(tables_, run_);
    const double imbalance = or_zero(losses.imbalance_pct);
    const double serialisation = or_zero(losses.serialisation_pct);
    const double transfer = or_zero(losses.transfer_pct);
    const double largest = std::max({imbalance, serialisation, transfer, or_zero(losses.communication_pct)});
    if (largest < part.pct / 3) return {};
    if (largest == imbalance) {
      return fmt::format("The work is uneven: the mean thread computes {:.0f}% as long as the busiest.",
                         metric_value(tables_, run_, "load_balance_pct"));
    }
    if (part.kind != "mpi") return {};
    if (largest == transfer) return fmt::format("An ideal network would save {:.0f}% of the time.", transfer);
    if (largest != serialisation) return {};
    return fmt::format("An ideal network would save only {:.0f}% of the time.", transfer);
  }

  std::string on_place(const TimeShare& part) const {
    std::map<std::string, double> by_function;
    for (const WallPlaceRow& row : tables_.rows<WallPlaceRow>(run_)) {
      const bool is_kernel = row.kind == "system_calls" || row.kind == "page_faults";
      // A row without a call has no caller in the user's code.
      if ((is_kernel ? "kernel" : row.kind) == part.kind && !row.call.empty())
        by_function[row.function] += row.pct;
    }
    for (const auto& [function, pct] : by_function) {
      if (pct > part.pct / 2 && function.size() <= longest_name)
        return fmt::format("Most of the time that goes {} comes from {}.", words_for_kind(part.kind).activity,
                           function);
    }
    return {};
  }

  std::string on_computing() const {
    constexpr double large_pct = 33;
    constexpr double few_vector_pct = 10;
    std::map<std::string, double> pct_of;
    for (const CategoryRow& row : tables_.rows<CategoryRow>(run_))
      pct_of[row.category] = or_zero(row.coverage_pct);
    if (pct_of["math"] >= large_pct)
      return fmt::format("Math libraries take {:.0f}% of the CPU time.", pct_of["math"]);
    if (const double pct = pct_of["memory"] + pct_of["string"]; pct >= large_pct)
      return fmt::format("Library functions for memory and strings take {:.0f}% of the CPU time.", pct);
    double scalar_pct = 0;
    for (const LoopRow& loop : tables_.rows<LoopRow>(run_)) {
      const bool is_own = loop.category == "binary" || loop.category == "libraries";
      if (is_own && loop.vector_pct < few_vector_pct) scalar_pct += or_zero(loop.coverage_pct);
    }
    if (scalar_pct >= large_pct)
      return fmt::format("Loops with few or no vector instructions take {:.0f}% of the CPU time.",
                         scalar_pct);
    const std::optional<FunctionRow> hottest = tables_.first<FunctionRow>(run_);
    if (!hottest || !(hottest->self_pct >= large_pct)) return {};
    const bool is_quotable = hottest->function.size() <= longest_name && hottest->function != hottest->module;
    if (hottest->function.starts_with('[') || !is_quotable) return {};
    return fmt::format("{:.0f}% of the CPU time is in {}.", hottest->self_pct, hottest->function);
  }

  /// Traces of GPUs and of tasks tell only how busy the hardware was.
  std::string on_devices() const {
    if (const double pct = metric_value(tables_, run_, "gpu_busy_pct"); !is_absent(pct))
      return fmt::format("The GPUs are busy for {:.0f}% of the wall time.", pct);
    if (const double pct = metric_value(tables_, run_, "cpu_idle_pct"); !is_absent(pct))
      return fmt::format("The CPUs are idle for {:.0f}% of the wall time.", pct);
    return {};
  }

  const Tables& tables_;
  const std::string& run_;
  TimeSplit split_;
};

}  // namespace

std::string advised_run(const Tables& tables) {
  if (const std::vector<VerdictRow> verdict = tables.rows<VerdictRow>(); !verdict.empty())
    return verdict.front().run;
  const std::vector<RunRow> runs = tables.rows<RunRow>();
  for (const RunRow& run : std::views::reverse(runs)) {
    if (run.doubt.empty()) return run.run;
  }
  return runs.empty() ? "" : runs.back().run;
}

double TimeSplit::pct_of(std::string_view kind) const {
  const auto found = std::ranges::find(parts, kind, &TimeShare::kind);
  return found == parts.end() ? 0 : found->pct;
}

TimeSplit time_split(const Tables& tables, const std::string& run) {
  TimeSplit split;
  for (const WallTimeRow& row : tables.rows<WallTimeRow>(run)) split.parts.push_back({row.kind, row.pct});
  if (split.parts.empty()) split.parts = parts_of_trace(tables, run);
  if (split.parts.empty()) split = {.parts = parts_of_categories(tables, run), .is_of_cpu_time = true};
  std::erase_if(split.parts, [](const TimeShare& part) { return !(part.pct > 0); });
  std::ranges::stable_sort(split.parts, std::greater{}, &TimeShare::pct);
  return split;
}

std::string limit_sentence(const Tables& tables, const std::string& run) {
  return LimitWriter(tables, run).sentences();
}

}  // namespace headroom
