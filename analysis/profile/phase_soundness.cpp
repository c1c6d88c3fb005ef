#include "analysis/profile/phase_soundness.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/spelling.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {
namespace {

constexpr DiagnosticCode not_seen_code = "function_not_seen";

void judge_function(const RunPhase& phase, RunInfo& info) {
  constexpr double tolerated_unseen_share = 0.1;
  if (!phase.has_seen_function) {
    const Texts near = nearest_words(phase.function, {phase.near_names.begin(), phase.near_names.end()}, 3);
    info.elapsed_gap = "No sample lies within the function.";
    info.diagnostics.add(
        Severity::warning, not_seen_code,
        fmt::format(
            "no sampled stack has a function '{}'{}", phase.function,
            near.empty() ? "" : fmt::format("; the nearest names are '{}'", fmt::join(near, "', '"))));
  } else if (phase.unseen_share > tolerated_unseen_share) {
    info.elapsed_gap = "The samples do not tell how long the function ran.";
    info.diagnostics.add(
        Severity::warning, "unseen_phase_time",
        fmt::format("the run has no total time: beside the samples in {}, there is time without "
                    "samples or with truncated stacks, as much as {:.0f}% of theirs. Pause the "
                    "collection outside the function instead",
                    phase.function, 100 * phase.unseen_share));
  } else {
    info.diagnostics.add(Severity::note, "within",
                         fmt::format("only the time within {} counts: {:.3g} s of {:.3g} s", phase.function,
                                     info.elapsed_s, info.elapsed_s + info.left_out_s));
  }
}

void judge_evenness(const SampledRun& run, RunInfo& info) {
  constexpr double even_share = 0.8;
  constexpr std::uint64_t start_skew_ns = 50'000'000;
  const auto [least, most] =
      std::ranges::minmax_element(run.ranks, {}, [](const auto& entry) { return entry.second.counted_ns(); });
  const std::uint64_t least_ns = least->second.counted_ns();
  const std::uint64_t most_ns = most->second.counted_ns();
  if (as_real(least_ns + start_skew_ns) >= even_share * as_real(most_ns)) return;
  info.diagnostics.add(
      Severity::note, "uneven_phases",
      fmt::format("{:.3g} s of rank {} count, and {:.3g} s of rank {}. The total time is the longest",
                  1e-9 * as_real(most_ns), most->first, 1e-9 * as_real(least_ns), least->first));
}

}  // namespace

void judge_phase(const SampledRun& run, const Profile& profile, RunInfo& info) {
  if (!profile.has_phase) return;
  if (!run.phase.function.empty()) {
    judge_function(run.phase, info);
  } else {
    info.diagnostics.add(Severity::note, "paused",
                         fmt::format("the program paused the collection, so {:.3g} s of {:.3g} s count",
                                     info.elapsed_s, info.elapsed_s + info.left_out_s));
  }
  judge_evenness(run, info);
}

void check_runs_share_phase(const Tables& runs, const std::string& function) {
  const std::vector<RunRow> rows = runs.rows<RunRow>();
  if (rows.empty()) return;
  const auto phase_text = [](const std::string& within) {
    return within.empty() ? "of the whole program" : "within " + within;
  };
  const std::string wanted = function.empty() ? summary_value(runs, rows.front().run, "within") : function;
  std::vector<DiagnosticRow> lacks;
  for (const RunRow& run : rows) {
    if (const std::string own = summary_value(runs, run.run, "within"); own != wanted) {
      throw InputError(
          "the times of {} are {}, and cannot be compared with times {}; analyse all recordings with the "
          "same --within",
          run.path, phase_text(own), phase_text(wanted));
    }
    for (const DiagnosticRow& row : runs.rows_where(run.run, &DiagnosticRow::code, not_seen_code.text()))
      lacks.push_back(row);
  }
  if (lacks.size() == rows.size()) throw InputError("--within: {}", lacks.front().message);
}

}  // namespace headroom
