#include "analysis/regression/causes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/regression/surroundings.hpp"

namespace headroom {
namespace {

/// Over the loops that have a value, weighted by their time.
double loop_mean(const std::vector<Row>& loops, std::string_view column) {
  double sum = 0;
  double seconds = 0;
  for (const Row& loop : loops) {
    if (is_absent(loop.real(column))) continue;
    sum += loop.real(column) * loop.real("self_s");
    seconds += loop.real("self_s");
  }
  return seconds > 0 ? sum / seconds : absent;
}

/// The thresholds are wide, because time shifts between a loop's vector body and its remainder.
std::string change_in_loops(const std::vector<Row>& before, const std::vector<Row>& after) {
  const auto means = [&](const char* column) {
    return std::pair(loop_mean(before, column), loop_mean(after, column));
  };
  if (const auto [was, is] = means("vector_pct"); std::abs(is - was) >= 30) {
    return fmt::format("{} ({:.0f}% of its instructions were packed, now {:.0f}%)",
                       is < was ? "lost its vectorisation" : "became vectorised", was, is);
  }
  if (const auto [was, is] = means("vector_efficiency_pct"); is < was / 1.5 || is > was * 1.5)
    return fmt::format("fills {:.0f}% of the vector width, not {:.0f}%", is, was);
  if (const auto [was, is] = means("array_access_pct"); was - is >= 20)
    return fmt::format("has less regular memory accesses (efficiency {:.0f}%, not {:.0f}%)", is, was);
  if (const auto [was, is] = means("trips"); is < was / 1.2 || is > was * 1.2)
    return fmt::format("runs {:.0f} iterations at a time, not {:.0f}", is, was);
  if (const auto [was, is] = means("instructions"); is < was / 1.2 || is > was * 1.2)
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

Table causes_table(const std::string& series, const RunGroup& before, const RunGroup& after) {
  Table table = empty_causes_table();
  if (!can_be_split(before) || !can_be_split(after)) return table;
  std::vector<TimePart> parts = largest_changes(time_parts({before, after}, PartDetail::loops), 1);
  double whole_s = 0;
  for (const TimePart& part : parts) whole_s += part.seconds[1] - part.seconds[0];
  if (whole_s < 0) std::reverse(parts.begin(), parts.end() - 1);
  for (const TimePart& part : parts) {
    const double change_s = part.seconds[1] - part.seconds[0];
    table.add_row({series, name_of(part.kind), part.name, part.source, part.seconds[0], part.seconds[1],
                   change_s, whole_s == 0 ? absent : 100 * change_s / whole_s, change_in(part)});
  }
  return table;
}

std::string sentence_on(const Row& cause) {
  const std::string& source = cause.text("source");
  const std::string& evidence = cause.text("evidence");
  return fmt::format("{:+.3g} s ({:.0f}% of the change): {}{}{}{}.", cause.real("change_s"),
                     cause.real("share_pct"), cause.text("kind") == "loop" ? "the loop in " : "",
                     cause.text("part"), source.empty() ? "" : " at " + source,
                     evidence.empty() ? "" : ", " + evidence);
}

std::string sentence_on(const Difference& difference) {
  const auto& [what, before, after] = difference;
  if (before.empty()) return fmt::format("Added to the {}: {}.", what, after);
  if (after.empty()) return fmt::format("Dropped from the {}: {}.", what, before);
  return fmt::format("Changed {}: {} to {}.", what, before, after);
}

}  // namespace

Table empty_causes_table() {
  return Table(
      "causes", "The parts of the time that changed; they add up to the whole change",
      {text_column("series", "what was measured"), text_column("kind", "as in `lost_time`"),
       text_column("part", "the function, or the kind in words"), text_column("source", "file and lines"),
       real_column("before_s", "s", "of the average working thread"),
       real_column("after_s", "s", "of the average working thread"),
       real_column("change_s", "s", "after_s - before_s"),
       real_column("share_pct", "%", "of the whole change"), text_column("evidence", "what changed in it")});
}

Explanation explain_change(const std::string& series, const RunGroup& before, const RunGroup& after) {
  constexpr std::size_t most_causes_told = 3;
  constexpr std::size_t most_differences_told = 8;
  constexpr double least_share_told_pct = 10;
  const Table causes = causes_table(series, before, after);
  Texts sentences;
  for (const Row& cause : causes.rows()) {
    const bool is_main =
        cause.real("share_pct") >= least_share_told_pct && sentences.size() < most_causes_told;
    if (cause.index() == 0 || is_main) sentences.push_back(sentence_on(cause));
  }
  if (sentences.empty()) sentences.emplace_back("The runs have no sampled seconds that could show where.");

  Table changes("changes", "What differs around the code",
                {text_column("series", "what was measured"), text_column("what", "such as flags or machine"),
                 text_column("before", "of flags and settings, only those that differ"),
                 text_column("after", "of flags and settings, only those that differ")});
  for (const Difference& difference : differences_around(before, after)) {
    changes.add_row({series, difference.what, difference.before, difference.after});
    if (changes.size() <= most_differences_told) sentences.push_back(sentence_on(difference));
  }
  if (changes.size() == 0) sentences.emplace_back("Nothing recorded about the build or the machine differs.");

  Explanation explanation{.summary = fmt::to_string(fmt::join(sentences, " "))};
  explanation.tables.add(causes);
  explanation.tables.add(changes);
  return explanation;
}

}  // namespace headroom
