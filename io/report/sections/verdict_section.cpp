#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/verdict/limit.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {

Card verdict_card(const VerdictRow& entry, const Places& places) {
  const std::string link = entry.run + '/' + places.target_of(entry);
  const Basis basis = entry.basis == "bound"       ? Basis::bound
                      : entry.basis == "predicted" ? Basis::predicted
                                                   : Basis::measured;
  const auto run = std::ranges::find(places.runs(), entry.run, &RunRow::run);
  const bool is_doubted = run != places.runs().end() && !run->doubt.empty();
  const char* whole = !is_doubted                ? "of the wall time"
                      : is_absent(entry.speedup) ? "of the time"
                                                 : "of the time outside MPI, OpenMP and preemption";
  Card card{
      .figure = quantity(entry.speedup, "x", basis),
      .figure_note = is_absent(entry.share_pct) ? "" : fmt::format("{:.0f}% {}", entry.share_pct, whole),
      .title = {.text = entry.action, .link = link},
      .place = {shortened(brief_name(entry.place), 160), Style::code, "", link},
      .body =
          places.linked(entry.run, entry.evidence + (entry.other_runs.empty() ? "" : " ") + entry.other_runs),
      .advice = entry.advice};
  card.figure.is_doubted = is_doubted;
  if (is_absent(entry.speedup)) {
    card.figure = {fmt::format("{:.0f}%", entry.share_pct)};
    card.figure_note = whole;
  }
  if (entry.flags_speedup != entry.speedup && entry.flags_speedup >= 1.01)
    card.advice +=
        fmt::format(" The options alone, over all loops, would give about {:.2f}×.", entry.flags_speedup);
  return card;
}

Section verdict_section(const Tables& tables, const Places& places) {
  constexpr std::size_t most_at_first_sight = 3;
  const std::vector<VerdictRow> entries = tables.rows<VerdictRow>();
  if (entries.empty()) {
    const bool can_judge = !time_split(tables, advised_run(tables)).parts.empty();
    return {"verdict",
            "Verdict",
            {remark(can_judge ? "For what this input shows, no known cure would save 1% of the time."
                              : "The input does not show the program's own work, so there is no advice.")}};
  }
  // The verdict of a store of the first release can be about several runs.
  const bool is_of_one_run = where(entries, &VerdictRow::run, entries.front().run).size() == entries.size();
  Cards all;
  for (const VerdictRow& entry : entries) {
    Card& card = all.cards.emplace_back(verdict_card(entry, places));
    if (!is_of_one_run) card.figure_note += " in " + entry.run;
  }
  Cards first{.is_side_by_side = true};
  for (Card card : all.cards | std::views::take(most_at_first_sight)) {
    if (!card.advice.empty()) card.body = {};
    first.cards.push_back(std::move(card));
  }
  const Paragraph legend{
      {{"A figure is the speedup of the whole run if that one thing is done. ", Style::muted},
       {"≤", Style::bound},
       {" marks an upper bound and ", Style::muted},
       {"≈", Style::predicted},
       {" a prediction; all other figures were measured.", Style::muted}}};
  const std::string whole = entries.size() > most_at_first_sight
                                ? fmt::format("All {} entries, with their evidence", entries.size())
                                : "The evidence";
  const std::string subject = tables.count<RunRow>() > 1 && is_of_one_run
                                  ? " in " + run_label(tables.first<RunRow>(entries.front().run).value())
                                  : "";
  Section section{"verdict", "Verdict: what to do first" + subject, {first, legend}};
  if (entries.size() > most_at_first_sight ||
      !std::ranges::all_of(all.cards, &std::string::empty, &Card::advice))
    section.blocks.emplace_back(Fold{"evidence", {{whole}}, {all}});
  return section;
}

std::vector<Section> advice_sections(const Tables& tables, const Places& places) {
  std::map<std::pair<std::string, std::string>, Cards> of_page;  // and of run
  for (const VerdictRow& entry : tables.rows<VerdictRow>()) {
    const std::string target = places.target_of(entry);
    Card card = verdict_card(entry, places);
    // The function around a loop, region or call site has its advice too.
    if (const std::string function = places.named_by(entry.run, entry.place);
        !function.empty() && function != target)
      of_page[{function, entry.run}].cards.push_back(card);
    card.title.link = card.place.link = "";
    of_page[{target, entry.run}].cards.push_back(std::move(card));
  }
  std::vector<Section> sections;
  sections.reserve(of_page.size());
  for (auto& [key, cards] : of_page)
    sections.push_back({"advice", "", {std::move(cards)}, key.first, key.second});
  return sections;
}

}  // namespace headroom::report
