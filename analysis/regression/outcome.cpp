#include "analysis/regression/outcome.hpp"

#include <fmt/core.h>

#include "analysis/regression/rows.hpp"

namespace headroom {
namespace {

std::string comparison_text(const Judgement& judgement, std::string_view reference) {
  return fmt::format("{:.4g} s is {:.1f}% {} than {} {:.4g} s; changes over {:.1f}% count.", judgement.value,
                     std::abs(judgement.change_pct()), judgement.change_pct() < 0 ? "faster" : "slower",
                     reference, judgement.reference, judgement.limit_pct);
}

std::string problem_text(const GroupTiming& measurement, std::string_view owner) {
  return fmt::format("No run of {} has a sound wall time ({}).", owner, measurement.problem);
}

std::string streak_text(std::span<const JudgedNight> nights) {
  const Judgement& judgement = nights.back().judgement;
  const std::string since = judgement.streak == 1
                                ? "It is the first such night."
                                : fmt::format("That makes {} nights, from {}.", judgement.streak,
                                              night_label(*first_of_streak(nights).entry));
  const char* outlook = judgement.verdict == Verdict::suspect ? " More slow nights would confirm it."
                        : judgement.verdict == Verdict::regression
                            ? " It stands until it recovers, or --accept."
                            : "";
  return fmt::format(" {}{} The cause is sought against {}.", since, outlook,
                     night_label(*reference_night(nights).entry));
}

}  // namespace

Outcome outcome_in_history(std::string series, std::span<const JudgedNight> nights,
                           const std::string& difference) {
  const JudgedNight& night = nights.back();
  Outcome outcome{std::move(series), night.judgement};
  if (night.measurement->runs.empty()) {
    outcome.note = problem_text(*night.measurement, "this night");
  } else if (night.decision) {
    outcome.note = fmt::format("{:.4g} s is {} as the reference.", night.judgement.value,
                               night.decision == EntryKind::pin ? "pinned" : "accepted");
  } else if (night.judgement.verdict == Verdict::unknown) {
    outcome.note = fmt::format("Recorded, with {} of the {} earlier comparable nights that a verdict needs.",
                               night.earlier_nights, Gate::fewest_nights);
    if (!difference.empty()) outcome.note += fmt::format(" Other nights have another {}.", difference);
  } else {
    outcome.note =
        comparison_text(night.judgement, night.judgement.is_against_pin ? "the pinned" : "the usual");
    if (outcome.has_changed()) outcome.note += streak_text(nights);
  }
  return outcome;
}

Outcome outcome_against_baseline(std::string series, const GroupTiming& before, const GroupTiming& after) {
  if (after.runs.empty()) return {.series = std::move(series), .note = problem_text(after, "the store")};
  if (before.runs.empty()) return {.series = std::move(series), .note = problem_text(before, "the baseline")};
  Outcome outcome{std::move(series), judge_against(before.elapsed_s, after.elapsed_s)};
  outcome.note = comparison_text(outcome.judgement, "the baseline's");
  if (outcome.judgement.verdict == Verdict::suspect)
    outcome.note += " To confirm it, each store needs three repetitions, and their times must not overlap.";
  return outcome;
}

Tables outcome_tables(const std::vector<Outcome>& outcomes) {
  std::vector<CheckRow> check;
  Tables tables;
  tables.add(std::vector<CauseRow>());
  for (const auto& [series, judgement, note, explanation] : outcomes) {
    check.push_back({.series = series,
                     .verdict = std::string(verdict_name(judgement.verdict)),
                     .elapsed_s = judgement.value,
                     .reference_s = judgement.reference,
                     .change_pct = judgement.change_pct(),
                     .limit_pct = judgement.limit_pct,
                     .note = note,
                     .cause = explanation.summary});
    tables.add(explanation.tables);
  }
  tables.add(check);
  return tables;
}

std::string night_label(const HistoryEntry& night) {
  return night.date.empty() ? fmt::format("night {}", night.number)
                            : fmt::format("night {} ({:.10})", night.number, night.date);
}

}  // namespace headroom
