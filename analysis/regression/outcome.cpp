#include "analysis/regression/outcome.hpp"

#include <fmt/core.h>

namespace headroom {
namespace {

std::string comparison_text(const Judgement& judgement, std::string_view reference) {
  return fmt::format("{:.4g} s is {:.1f}% {} than {} {:.4g} s; changes over {:.1f}% count.", judgement.value,
                     std::abs(judgement.change_pct()), judgement.change_pct() < 0 ? "faster" : "slower",
                     reference, judgement.reference, judgement.limit_pct);
}

std::string problem_text(const Measurement& measurement, std::string_view owner) {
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

Outcome outcome_against_baseline(std::string series, const Measurement& before, const Measurement& after) {
  if (after.runs.empty()) return {.series = std::move(series), .note = problem_text(after, "the store")};
  if (before.runs.empty()) return {.series = std::move(series), .note = problem_text(before, "the baseline")};
  Outcome outcome{std::move(series), judge_against(before.elapsed_s, after.elapsed_s)};
  outcome.note = comparison_text(outcome.judgement, "the baseline's");
  if (outcome.judgement.verdict == Verdict::suspect)
    outcome.note += " To confirm it, each store needs three repetitions, and their times must not overlap.";
  return outcome;
}

Tables outcome_tables(const std::vector<Outcome>& outcomes) {
  Table check("check", "The gate's verdict on each series",
              {text_column("series", "what was measured"),
               text_column("verdict", "pass, suspect, regression, improvement or unknown"),
               real_column("elapsed_s", "s", "median of the repetitions"),
               real_column("reference_s", "s", "what it was compared with"),
               real_column("change_pct", "%", "slower is positive"),
               real_column("limit_pct", "%", "the smallest slowdown that counts"),
               text_column("note", "the reason for the verdict"),
               text_column("cause", "where the time changed, and what else did")});
  Tables tables;
  tables.add(empty_causes_table());
  for (const auto& [series, judgement, note, explanation] : outcomes) {
    check.add_row({series, verdict_name(judgement.verdict), judgement.value, judgement.reference,
                   judgement.change_pct(), judgement.limit_pct, note, explanation.summary});
    tables.add(explanation.tables);
  }
  tables.add(std::move(check));
  return tables;
}

std::string night_label(const HistoryEntry& night) {
  return night.date.empty() ? fmt::format("night {}", night.number)
                            : fmt::format("night {} ({:.10})", night.number, night.date);
}

}  // namespace headroom
