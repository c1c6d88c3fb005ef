#include "analysis/verdict/verdict_table.hpp"

#include <algorithm>
#include <set>

namespace headroom {

Table verdict_table(std::vector<Finding> findings) {
  Table table(
      "verdict", "The things most worth doing, by their gain",
      {run_column(), text_column("kind", "the kind of finding"),
       real_column("speedup", "x", "of the whole run, if only this is done"),
       text_column("basis", "measured, bound (an upper bound) or predicted"),
       text_column("action", "what to do"), text_column("place", "where"), text_column("evidence", "why"),
       real_column("loop_match", "", "the loop, in `matched_loops`")});
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return is_absent(finding.speedup) ? std::numeric_limits<double>::infinity() : finding.speedup;
  });
  constexpr std::size_t most_findings = 8;
  constexpr int most_of_one_kind = 4;
  std::set<std::pair<std::string, std::string>> listed;
  std::map<std::string, int> count_of_kind;
  for (const Finding& finding : findings) {
    if (table.size() == most_findings) break;
    if (!listed.emplace(finding.kind, finding.subject).second ||
        ++count_of_kind[finding.kind] > most_of_one_kind)
      continue;
    table.add_row({finding.run, finding.kind, finding.speedup, name_of(finding.basis), finding.action,
                   finding.place, finding.evidence, finding.loop_match});
  }
  return table;
}

}  // namespace headroom
