#include "analysis/growth/growth_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

namespace headroom {
namespace {

enum class GrowthSeverity { serious, unclear, small };

struct GrowthCandidate {
  const ModelledSeries* modelled;
  GrowthSeverity severity;
  double burden;
};

/// What a series adds up to the horizon, where 1 is the least that matters: 5% of the time that a rank
/// computes now, or 256 MB. Messages and bytes have a nominal price, as their times in a small run say
/// little.
double burden_of(const GrowthSeries& series, double at_horizon, double computing_s, double threads_per_rank) {
  constexpr double least_time_share = 0.05;
  constexpr double least_memory_mb = 256;
  constexpr double message_s = 1e-6;
  constexpr double byte_s = 1e-9;
  const double added = at_horizon - series.measured.values.back();
  if (series.topic == GrowthTopic::memory) return added / least_memory_mb;
  const double price_s = series.topic == GrowthTopic::work
                             ? 1
                             : threads_per_rank * (series.subject.quantity == "bytes" ? byte_s : message_s);
  return computing_s > 0 ? added * price_s / (least_time_share * computing_s) : 0;
}

const char* advice_on(const GrowthSeries& series) {
  switch (series.topic) {
    case GrowthTopic::work:
      return "Look in it for a loop over all ranks, or over data from all of them. If it has none, its ranks "
             "may "
             "be competing for the memory of one node.";
    case GrowthTopic::all_to_all:
      return "Exchange data only with the ranks that need it, use a smaller communicator, or call it less "
             "often.";
    case GrowthTopic::rooted:
      return "Use a reduction or parallel I/O, so that no rank handles a block for every other.";
    case GrowthTopic::memory:
      return "Look for arrays that have an entry or a buffer for every rank.";
    case GrowthTopic::busiest_messages:
      return "The table mpi_matrix shows that rank's partners. A collective call or a tree would spread its "
             "load.";
    case GrowthTopic::messages:
    case GrowthTopic::lone_messages:
      return "If it is in a loop over the ranks, use a collective call, or exchange data only with "
             "neighbours.";
    case GrowthTopic::other_calls:
      break;
  }
  return "Look for a loop or a buffer whose length follows the number of ranks, and check whether a solver "
         "takes "
         "more iterations.";
}

std::string evidence_of(const GrowthCandidate& candidate, const RankStudy& study,
                        const GrowthTargets& targets) {
  const auto& [series, model] = *candidate.modelled;
  const auto amount = [&](double value) { return growth_amount(value, series.subject.unit); };
  const Reals& values = series.measured.values;
  // A small run may have had no sample in it.
  const auto first = std::min<std::size_t>(
      static_cast<std::size_t>(std::ranges::find_if(values, [](double value) { return value > 0; }) -
                               values.begin()),
      values.size() - 2);
  const bool is_count = series.subject.unit.empty() || series.subject.unit == "B";
  std::string text = fmt::format(
      "The {}{}{} went from {} at {} ranks to {} at {}.", is_count ? "number of " : "",
      measure_of(series.subject), series.rank ? fmt::format(" (rank {})", *series.rank) : "",
      amount(values[first]), study.points[first].ranks, amount(values.back()), study.points.back().ranks);
  const GrowthEstimate& estimate = model.estimates.back();
  const std::string range = fmt::format("{} to {}", amount(estimate.low), amount(estimate.high));
  if (model.trend != Trend::grows)
    return text + fmt::format(" The laws that fit give {} at {} ranks.", range, targets.ranks.back());
  text += fmt::format(" It grows like {}, and would reach {}{} at p = {} ranks.", model.steepest_term,
                      amount(estimate.value), estimate.high > 1.1 * estimate.low ? " (" + range + ")" : "",
                      targets.ranks.back());
  if (series.assumes_all_ranks)
    text += " This holds only if the call spans all ranks, and the program also makes smaller communicators.";
  return text;
}

const char* next_step_for(const GrowthSeries& series) {
  if (series.assumes_all_ranks)
    return "Check whether the call's communicator grows with the number of ranks.";
  return series.measured.quanta.empty() ? "Add a run with more ranks."
                                        : "Add a run with more ranks, or take more samples in each run.";
}

}  // namespace

std::vector<GrowthFindingRow> growth_findings(const std::vector<ModelledSeries>& all, const RankStudy& study,
                                              const GrowthTargets& targets, double computing_s) {
  using enum GrowthSeverity;
  std::vector<GrowthCandidate> candidates;
  bool is_site_named = false;
  for (const ModelledSeries& modelled : all) {
    const auto& [series, model] = modelled;
    if (!model.may_grow) continue;
    const bool is_sure = model.trend == Trend::grows && !series.assumes_all_ranks;
    const GrowthEstimate& far = model.estimates[GrowthTargets::horizon];
    const double burden =
        burden_of(series, is_sure ? far.value : far.high, computing_s, study.threads_per_rank);
    if (!is_sure && burden < 1) continue;
    const GrowthSeverity severity = !is_sure ? unclear : burden >= 1 ? serious : small;
    candidates.push_back({&modelled, severity, burden});
    const bool is_of_messages =
        series.topic == GrowthTopic::messages || series.topic == GrowthTopic::lone_messages;
    is_site_named = is_site_named || (is_of_messages && severity == serious);
  }
  std::ranges::stable_sort(
      candidates, {}, [](const GrowthCandidate& each) { return std::pair(each.severity, -each.burden); });
  std::vector<GrowthFindingRow> rows;
  std::set<std::tuple<std::string, std::string, std::string>> listed;
  for (const GrowthCandidate& candidate : candidates) {
    const GrowthSeries& series = candidate.modelled->series;
    const GrowthSubject& subject = series.subject;
    if ((series.topic == GrowthTopic::busiest_messages && is_site_named) ||
        !listed.emplace(subject.kind, subject.name, subject.source).second)
      continue;
    const GrowthSeverity severity = candidate.severity;
    rows.push_back({subject,
                    severity == serious   ? "serious"
                    : severity == unclear ? "unclear"
                                          : "small",
                    series.time_pct, evidence_of(candidate, study, targets),
                    severity == unclear ? next_step_for(series) : advice_on(series)});
  }
  return rows;
}

}  // namespace headroom
