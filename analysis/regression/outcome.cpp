#include "analysis/regression/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/regression/onset.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/regression/unwatched.hpp"
#include "analysis/regression/watches.hpp"

namespace headroom {
namespace {

std::string comparison_text(const Judgement& judgement, const Watch& watch, std::string_view reference) {
  const std::string unit = unit_of_reading(watch.name);
  const std::string value = amount_text(judgement.value, unit);
  const double change_pct = judgement.change_pct();
  if (is_absent(change_pct))
    return fmt::format("It is {}, and {} value is next to nothing.", value, reference);
  const char* side = watch.name == total_time_name ? (change_pct < 0 ? "faster" : "slower")
                                                   : (change_pct < 0 ? "less" : "more");
  const std::string change = change_pct < 900
                                 ? fmt::format("{:.1f}% {} than", std::abs(change_pct), side)
                                 : fmt::format("{:.0f} times", judgement.value / judgement.reference);
  return fmt::format("{} is {} {} {}; {} over {:.1f}% count{}.", value, change, reference,
                     amount_text(judgement.reference, unit), judgement.is_drift ? "drifts" : "changes",
                     judgement.limit_pct, watch.is_higher_better ? ", and higher is better" : "");
}

std::string problem_text(const GroupTiming& measurement, const Watch& watch, std::string_view owner) {
  if (measurement.runs.empty())
    return fmt::format("No run of {} has a sound wall time ({}).", owner, measurement.problem);
  return fmt::format("No run of {} has a value of {}{}.", owner, shown_name(watch.name),
                     watch.name.starts_with(figure_prefix) ? " that is 0 or more" : "");
}

std::string short_label(const HistoryEntry& night) {
  return night.label.empty() ? fmt::format("night {}", night.number) : night.label;
}

void add_onset(Outcome& outcome, std::span<const JudgedNight> nights) {
  const Judgement& judgement = outcome.judgement;
  const Onset onset = onset_of(judgements_of(nights));
  const HistoryEntry& good = *nights[onset.last_good].entry;
  const HistoryEntry& bad = *nights[onset.first_bad].entry;
  outcome.last_good = short_label(good);
  outcome.first_bad = short_label(bad);
  Texts sentences{outcome.note};
  if (!judgement.is_drift) {
    const auto count = std::ranges::count_if(nights.subspan(onset.first_bad), [](const JudgedNight& night) {
      return night.judgement.has_value();
    });
    sentences.push_back(count == 1 ? "It is the first such night."
                                   : fmt::format("That makes {} nights, from {}.", count, night_label(bad)));
  }
  if (judgement.is_drift || !good.label.empty() || !bad.label.empty())
    sentences.push_back(onset.sentence(outcome.last_good, outcome.first_bad));
  if (judgement.verdict == Verdict::suspect) sentences.emplace_back("More such nights would confirm it.");
  if (judgement.verdict == Verdict::regression)
    sentences.emplace_back("It stands until it recovers, or --accept.");
  sentences.push_back(
      fmt::format("The cause is sought against {}.", night_label(*reference_night(nights).entry)));
  outcome.note = joined(sentences, " ");
}

CheckRow check_row(const Outcome& outcome) {
  const Judgement& judgement = outcome.judgement;
  const bool is_total = outcome.watch.name == total_time_name;
  return {.series = outcome.series,
          .verdict = std::string(verdict_name(judgement.verdict)),
          .elapsed_s = is_total ? judgement.value : absent,
          .reference_s = is_total ? judgement.reference : absent,
          .change_pct = judgement.change_pct(),
          .limit_pct = judgement.limit_pct,
          .note = outcome.note,
          .cause = outcome.explanation.summary,
          .watch = is_total ? "" : shown_name(outcome.watch.name),
          .value = judgement.value,
          .reference = judgement.reference,
          .unit = unit_of_reading(outcome.watch.name),
          .last_good = outcome.last_good,
          .first_bad = outcome.first_bad,
          .also_changed = unwatched_text(outcome.unwatched)};
}

}  // namespace

std::string watched_series_name(const std::string& configuration, const Watch& watch) {
  return watch.name == total_time_name ? configuration : configuration + ' ' + shown_name(watch.name);
}

Outcome outcome_in_history(const std::string& configuration, const Watch& watch,
                           std::span<const JudgedNight> nights, const std::string& difference) {
  const JudgedNight& night = nights.back();
  const Judgement& judgement = night.judgement;
  Outcome outcome{watched_series_name(configuration, watch), watch, judgement};
  if (!judgement.has_value()) {
    outcome.note = problem_text(*night.measurement, watch, "this night");
  } else if (night.decision) {
    outcome.note =
        fmt::format("{} is {} as the reference.", amount_text(judgement.value, unit_of_reading(watch.name)),
                    night.decision == EntryKind::pin ? "pinned" : "accepted");
  } else if (judgement.verdict == Verdict::unknown) {
    outcome.note = fmt::format("Recorded, with {} of the {} earlier comparable nights that a verdict needs.",
                               night.earlier_nights, Gate::fewest_nights);
    if (!difference.empty()) outcome.note += fmt::format(" Other nights have another {}.", difference);
  } else {
    const char* reference = judgement.is_drift         ? "the earlier"
                            : judgement.is_against_pin ? "the pinned"
                                                       : "the usual";
    outcome.note = comparison_text(judgement, watch, reference);
    if (outcome.has_changed()) add_onset(outcome, nights);
  }
  return outcome;
}

Outcome outcome_against_baseline(const std::string& configuration, const Watch& watch,
                                 const GroupTiming& before, const GroupTiming& after) {
  Outcome outcome{watched_series_name(configuration, watch), watch};
  const Reading old_reading = reading_in(before, watch.name);
  const Reading reading = reading_in(after, watch.name);
  if (reading.values.empty() || old_reading.values.empty()) {
    outcome.note = reading.values.empty() ? problem_text(after, watch, "the store")
                                          : problem_text(before, watch, "the baseline");
    return outcome;
  }
  outcome.judgement = judge_against(old_reading.values, reading.values, rule_of(watch),
                                    (old_reading.sample + reading.sample) / 2);
  outcome.note = comparison_text(outcome.judgement, watch, "the baseline's");
  if (outcome.judgement.verdict == Verdict::suspect)
    outcome.note += " To confirm it, each store needs three repetitions, and their values must not overlap.";
  return outcome;
}

Tables outcome_tables(const std::vector<Outcome>& outcomes) {
  std::vector<CheckRow> check;
  Tables tables;
  tables.add(std::vector<CauseRow>());
  for (const Outcome& outcome : outcomes) {
    check.push_back(check_row(outcome));
    tables.add(outcome.explanation.tables);
    tables.add(outcome.unwatched);
  }
  tables.add(check);
  return tables;
}

std::string night_label(const HistoryEntry& night) {
  Texts details{night.label, night.date.substr(0, 10)};
  std::erase(details, "");
  return details.empty() ? fmt::format("night {}", night.number)
                         : fmt::format("night {} ({})", night.number, joined(details, ", "));
}

}  // namespace headroom
