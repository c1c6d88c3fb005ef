#include "analysis/regression/causes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/loops/rows.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/regression/surroundings.hpp"

namespace headroom {
namespace {

/// Over the loops that have a value, weighted by their time.
double loop_mean(const std::vector<LoopRow>& loops, auto column) {
  double sum = 0;
  double seconds = 0;
  for (const LoopRow& loop : loops) {
    const auto value = static_cast<double>(loop.*column);
    if (is_absent(value)) continue;
    sum += value * loop.self_s;
    seconds += loop.self_s;
  }
  return seconds > 0 ? sum / seconds : absent;
}

/// The thresholds are wide, because time shifts between a loop's vector body and its remainder.
std::string change_in_loops(const std::vector<LoopRow>& before, const std::vector<LoopRow>& after) {
  const auto means = [&](auto column) {
    return std::pair(loop_mean(before, column), loop_mean(after, column));
  };
  if (const auto [was, is] = means(&LoopRow::vector_pct); std::abs(is - was) >= 30) {
    return fmt::format("{} ({:.0f}% of its instructions were packed, now {:.0f}%)",
                       is < was ? "lost its vectorisation" : "became vectorised", was, is);
  }
  if (const auto [was, is] = means(&LoopRow::vector_efficiency_pct); is < was / 1.5 || is > was * 1.5)
    return fmt::format("fills {:.0f}% of the vector width, not {:.0f}%", is, was);
  if (const auto [was, is] = means(&LoopRow::array_access_pct); was - is >= 20)
    return fmt::format("has less regular memory accesses (efficiency {:.0f}%, not {:.0f}%)", is, was);
  if (const auto [was, is] = means(&LoopRow::trips); is < was / 1.2 || is > was * 1.2)
    return fmt::format("runs {:.0f} iterations at a time, not {:.0f}", is, was);
  if (const auto [was, is] = means(&LoopRow::instructions); is < was / 1.2 || is > was * 1.2)
    return fmt::format("has {:.0f} instructions an iteration, not {:.0f}", is, was);
  return {};
}

std::string change_in(const TimePart& part) {
  const bool is_slower = part.seconds[1] > part.seconds[0];
  if (part.kind == PartKind::mpi)
    return is_slower ? "more waiting or communication" : "less waiting or communication";
  if (part.kind != PartKind::function && part.kind != PartKind::loop) return {};
  if (part.seconds[0] == 0) return "was not among the hot code before";
  if (part.seconds[1] == 0) return "is no longer among the hot code";
  return change_in_loops(part.loops[0], part.loops[1]);
}

std::vector<CauseRow> cause_rows(const std::string& series, const RunGroup& before, const RunGroup& after) {
  std::vector<CauseRow> rows;
  if (!can_be_split(before) || !can_be_split(after)) return rows;
  std::vector<TimePart> parts = largest_changes(time_parts({before, after}, PartDetail::loops), 1);
  double whole_s = 0;
  for (const TimePart& part : parts) whole_s += part.seconds[1] - part.seconds[0];
  if (whole_s < 0) std::reverse(parts.begin(), parts.end() - 1);
  for (const TimePart& part : parts) {
    const double change_s = part.seconds[1] - part.seconds[0];
    rows.push_back({.series = series,
                    .kind = std::string(name_of(part.kind)),
                    .part = part.name,
                    .source = part.source,
                    .before_s = part.seconds[0],
                    .after_s = part.seconds[1],
                    .change_s = change_s,
                    .share_pct = whole_s == 0 ? absent : 100 * change_s / whole_s,
                    .evidence = change_in(part)});
  }
  return rows;
}

std::string sentence_on(const CauseRow& cause) {
  const std::string& source = cause.source;
  const std::string& evidence = cause.evidence;
  return fmt::format("{:+.3g} s ({:.0f}% of the change): {}{}{}{}.", cause.change_s, cause.share_pct,
                     cause.kind == "loop" ? "the loop in " : "", cause.part,
                     source.empty() ? "" : " at " + source, evidence.empty() ? "" : ", " + evidence);
}

std::string sentence_on(const Difference& difference) {
  const auto& [what, before, after] = difference;
  if (before.empty()) return fmt::format("Added to the {}: {}.", what, after);
  if (after.empty()) return fmt::format("Dropped from the {}: {}.", what, before);
  return fmt::format("Changed {}: {} to {}.", what, before, after);
}

}  // namespace

Explanation explain_change(const std::string& series, const RunGroup& before, const RunGroup& after) {
  constexpr std::size_t most_causes_told = 3;
  constexpr std::size_t most_differences_told = 8;
  constexpr double least_share_told_pct = 10;
  const std::vector<CauseRow> causes = cause_rows(series, before, after);
  Texts sentences;
  for (const CauseRow& cause : causes) {
    const bool is_main = cause.share_pct >= least_share_told_pct && sentences.size() < most_causes_told;
    if (sentences.empty() || is_main) sentences.push_back(sentence_on(cause));
  }
  if (sentences.empty()) sentences.emplace_back("The runs have no sampled seconds that could show where.");

  std::vector<ChangeRow> changes;
  for (const Difference& difference : differences_around(before, after)) {
    changes.push_back(
        {.series = series, .what = difference.what, .before = difference.before, .after = difference.after});
    if (changes.size() <= most_differences_told) sentences.push_back(sentence_on(difference));
  }
  if (changes.empty()) sentences.emplace_back("Nothing recorded about the build or the machine differs.");

  Explanation explanation{.summary = fmt::to_string(fmt::join(sentences, " "))};
  explanation.tables.add(causes);
  explanation.tables.add(changes);
  return explanation;
}

}  // namespace headroom
