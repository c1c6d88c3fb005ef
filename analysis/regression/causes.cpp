#include "analysis/regression/causes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/base/text.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/regression/inlined_parts.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/regression/resource_changes.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/regression/surroundings.hpp"
#include "analysis/runs/tidy_name.hpp"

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
  constexpr double fewest_samples = 10;  // fewer may all lie in a remainder loop
  for (const std::vector<LoopRow>* loops : {&before, &after}) {
    double samples = 0;
    for (const LoopRow& loop : *loops) samples += as_real(loop.samples);
    if (samples > 0 && samples < fewest_samples) return {};
  }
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

bool is_code(const TimePart& part) { return part.kind == PartKind::function || part.kind == PartKind::loop; }

/// A slow machine holds some functions back more than others, so a function stands out only with twice the
/// general change.
bool outruns(const SecondsPair& time, double factor, const SamplingNoise& noise) {
  const bool goes_along = time.change_s() * (factor - 1) > 0;
  return noise.lies_beyond(time, goes_along ? factor * factor : 1, time.change_s());
}

/// The factor by which all computing changed alike, as on a slower machine; 1 if it did not. It is the
/// functions' median factor, weighted by their time. Few of them may stay short of half that change, and it
/// must not rest on one function alone.
double general_factor(const std::map<std::string, SecondsPair>& functions, const SamplingNoise& noise,
                      double sign) {
  std::vector<SecondsPair> times;
  double all_s = 0;
  for (const auto& [name, time] : functions) {
    if (time.before_s > 0) times.push_back(time);
    all_s += time.before_s;
  }
  if (times.size() < 2) return 1;
  const auto factor_of = [](const SecondsPair& time) { return time.after_s / time.before_s; };
  std::ranges::stable_sort(times, {}, [&](const SecondsPair& time) { return sign * factor_of(time); });
  double factor = 1;
  for (double sum_s = 0; const SecondsPair& time : times) {
    if (sum_s < all_s / 2) factor = factor_of(time);
    sum_s += time.before_s;
  }
  std::ranges::stable_sort(times, std::greater{}, &SecondsPair::before_s);
  double behind_s = 0;
  SecondsPair in_step;  // without the largest
  for (bool is_largest = true; const SecondsPair& time : times) {
    if (noise.lies_beyond(time, (1 + factor) / 2, -sign)) {
      behind_s += time.before_s;
    } else if (!outruns(time, factor, noise) && !std::exchange(is_largest, false)) {
      in_step = {in_step.before_s + time.before_s, in_step.after_s + time.after_s};
    }
  }
  const bool is_general = behind_s < 0.2 * all_s && sign * in_step.change_s() > 2 * noise.error_s(in_step);
  return is_general && sign * (factor - 1) > 0 ? factor : 1;
}

/// Time that has no place in the program varies from run to run whatever the program does, so it must change
/// by as much of the total as the gate would notice. The start and end of MPI also vary by a tenth of a
/// second.
double variation_by_itself_s(const TimePart& part, double total_s) {
  const double noticed_s = 0.05 * total_s;
  if (part.kind == PartKind::mpi && (contains(part.name, "MPI_Init") || contains(part.name, "MPI_Finalize")))
    return std::max(noticed_s, 0.1);
  const bool has_no_place = part.kind == PartKind::idle || part.kind == PartKind::blocked ||
                            part.kind == PartKind::preempted ||
                            (part.kind == PartKind::kernel && part.module.empty());
  return has_no_place ? noticed_s : 0;
}

struct TimeCauses {
  std::vector<CauseRow> rows;
  Texts modules;  ///< of each row
  double change_s = 0;
  double general_factor = 1;
};

TimeCauses time_causes(const std::string& series, const RunGroup& before, const RunGroup& after) {
  TimeCauses causes;
  if (!can_be_split(before) || !can_be_split(after)) return causes;
  const SamplingNoise noise(before, after);
  std::vector<TimePart> parts = time_parts({before, after}, PartDetail::loops);
  split_off_inlined(parts, before, after, noise);
  std::map<std::string, SecondsPair> functions;
  for (const TimePart& part : parts) {
    causes.change_s += part.seconds[1] - part.seconds[0];
    if (is_code(part)) functions[part.name].add(part);
  }
  const double whole_s = causes.change_s;
  causes.general_factor = general_factor(functions, noise, whole_s < 0 ? -1 : 1);

  double before_s = 0;
  for (const TimePart& part : parts) before_s += part.seconds[0];
  const auto margin_of = [&](const TimePart& part) {
    return std::max(noise.margin_s({part.seconds[0], part.seconds[1]}),
                    variation_by_itself_s(part, before_s));
  };
  const auto change_of = [&](const TimePart& part) -> std::string {
    const SecondsPair time{part.seconds[0], part.seconds[1]};
    if (part.kind == PartKind::other) return "";
    if (std::abs(time.change_s()) <= margin_of(part)) return "noise";
    if (is_code(part)) {
      // Time may only have moved between the loops of a function.
      if (functions[part.name].change_s() / time.change_s() < 0.3) return "noise";
      if (!outruns(time, causes.general_factor, noise) &&
          change_in_loops(part.loops[0], part.loops[1]).empty())
        return "general";
    }
    return time.change_s() > 0 ? "more" : "less";
  };
  parts = largest_changes(std::move(parts), 1);
  if (whole_s < 0) std::reverse(parts.begin(), parts.end() - 1);
  std::stable_partition(parts.begin(), parts.end() - 1,
                        [&](const TimePart& part) { return change_of(part) != "noise"; });
  for (const TimePart& part : parts) {
    const SecondsPair time{part.seconds[0], part.seconds[1]};
    const std::string change = change_of(part);
    causes.modules.push_back(part.module);
    causes.rows.push_back({.series = series,
                           .kind = std::string(name_of(part.kind)),
                           .part = innermost_name(part),
                           .source = part.source,
                           .before_s = time.before_s,
                           .after_s = time.after_s,
                           .change_s = time.change_s(),
                           .share_pct = whole_s == 0 ? absent : 100 * time.change_s() / whole_s,
                           .evidence = change == "noise" ? "" : change_in(part),
                           .margin_s = change.empty() ? absent : margin_of(part),
                           .change = change});
  }
  return causes;
}

std::string sentence_on(const CauseRow& cause, bool tells_share) {
  const std::string& source = cause.source;
  const std::string& evidence = cause.evidence;
  return fmt::format("{:+.3g} s{}: {}{}{}{}.", cause.change_s,
                     tells_share ? fmt::format(" ({:.0f}% of the change)", cause.share_pct) : "",
                     cause.kind == "loop" ? "the loop in " : "", tidy_name(cause.part),
                     source.empty() || contains(cause.part, source) ? "" : " at " + source,
                     evidence.empty() ? "" : ", " + evidence);
}

std::string sentence_on(const Difference& difference) {
  const auto& [what, before, after] = difference;
  if (before.empty()) return fmt::format("Added to the {}: {}.", what, after);
  if (after.empty()) return fmt::format("Dropped from the {}: {}.", what, before);
  return fmt::format("Changed {}: {} to {}.", what, before, after);
}

constexpr std::size_t most_causes_told = 3;

Texts sentences_on_total(const TimeCauses& causes) {
  constexpr double least_share_told_pct = 10;
  constexpr double most_share_told_pct = 120;  // where other parts make up for it, a share only confuses
  if (causes.rows.empty()) return {"The runs have no sampled seconds that could show where."};
  Texts sentences;
  for (const CauseRow& cause : causes.rows) {
    if (cause.stands_out() && cause.share_pct >= least_share_told_pct && sentences.size() < most_causes_told)
      sentences.push_back(sentence_on(cause, cause.share_pct <= most_share_told_pct));
  }
  if (const double factor = causes.general_factor; factor != 1) {
    sentences.push_back(fmt::format("{} functions are all about {:.0f}% {}, so none of them is singled out.",
                                    sentences.empty() ? "The larger" : "The other large",
                                    100 * std::abs(factor - 1), factor > 1 ? "slower" : "faster"));
  }
  if (sentences.empty()) sentences.emplace_back("No part of the time changed by more than its noise.");
  return sentences;
}

/// The parts that changed most among those that `may_matter`, by their place in the rows.
Texts sentences_on_parts(const TimeCauses& causes, const auto& may_matter) {
  std::vector<CauseRow> rows;
  for (std::size_t index = 0; index < causes.rows.size(); ++index) {
    if (causes.rows[index].stands_out() && may_matter(index)) rows.push_back(causes.rows[index]);
  }
  std::ranges::stable_sort(rows, std::greater{}, [](const CauseRow& row) { return std::abs(row.change_s); });
  Texts sentences;
  for (const CauseRow& row : rows) {
    if (sentences.size() < most_causes_told) sentences.push_back(sentence_on(row, false));
  }
  return sentences;
}

/// Only more time can make a reading worse, and only less can make it better.
Texts sentences_on_reading(const TimeCauses& causes, const std::string& reading, bool is_worse,
                           const std::optional<std::set<std::string>>& code_below) {
  const auto fits_direction = [&](std::size_t index) {
    return (causes.rows[index].change_s > 0) == is_worse;
  };
  if (reading == "peak_rss_mb") {
    return sentences_on_parts(causes, [&](std::size_t index) {
      return fits_direction(index) && causes.rows[index].part.starts_with("page faults");
    });
  }
  const bool is_function = reading.starts_with(function_prefix);
  const std::string unit = unit_of_reading(reading);
  const bool rests_on_time = unit == "s" || unit == "%" || reading.starts_with(figure_prefix);
  return sentences_on_parts(causes, [&](std::size_t index) {
    if (!fits_direction(index)) return false;
    if (!is_function || !code_below) return rests_on_time;
    // A part is named as "f", "f (inlined in g)" or "sleeping in f".
    const std::string& part = causes.rows[index].part;
    const std::string inner = part.substr(0, part.find(" (inlined in "));
    const std::size_t place = inner.rfind(" in ");
    const std::string name = source_function_name(place == inner.npos ? inner : inner.substr(place + 4));
    return name == reading.substr(function_prefix.size()) || code_below->contains(name) ||
           code_below->contains(causes.modules[index]);
  });
}

}  // namespace

Explanation explain_change(const std::string& series, const std::string& reading, bool is_worse,
                           const RunGroup& before, const RunGroup& after,
                           const std::optional<std::set<std::string>>& code_below) {
  constexpr std::size_t most_differences_told = 8;
  if (before.runs.empty() || after.runs.empty()) return {};
  const bool is_total = reading == total_time_name;
  const TimeCauses causes = time_causes(series, before, after);
  std::vector<Difference> differences = is_total ? resource_differences(before, after, causes.change_s)
                                                 : places_of_metric(reading, before, after);
  Texts sentences = is_total              ? sentences_on_total(causes)
                    : differences.empty() ? sentences_on_reading(causes, reading, is_worse, code_below)
                                          : Texts{};
  const std::vector<Difference> around = differences_around(before, after);
  differences.insert(differences.end(), around.begin(), around.end());

  std::vector<ChangeRow> changes;
  for (const Difference& difference : differences) {
    changes.push_back(
        {.series = series, .what = difference.what, .before = difference.before, .after = difference.after});
    if (changes.size() <= most_differences_told) sentences.push_back(sentence_on(difference));
  }
  if (around.empty()) sentences.emplace_back("Nothing recorded about the build or the machine differs.");

  Explanation explanation{.summary = joined(sentences, " ")};
  if (is_total) explanation.tables.add(causes.rows);
  explanation.tables.add(changes);
  return explanation;
}

}  // namespace headroom
