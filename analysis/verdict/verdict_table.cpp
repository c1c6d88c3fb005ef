#include "analysis/verdict/verdict_table.hpp"

#include <algorithm>
#include <set>

#include "analysis/verdict/rows.hpp"

namespace headroom {

Table verdict_table(std::vector<Finding> findings) {
  std::vector<VerdictRow> rows;
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return is_absent(finding.speedup) ? std::numeric_limits<double>::infinity() : finding.speedup;
  });
  constexpr std::size_t most_findings = 8;
  constexpr int most_of_one_kind = 4;
  std::set<std::pair<std::string, std::string>> listed;
  std::map<std::string, int> count_of_kind;
  for (const Finding& finding : findings) {
    if (rows.size() == most_findings) break;
    if (!listed.emplace(finding.kind, finding.subject).second ||
        ++count_of_kind[finding.kind] > most_of_one_kind)
      continue;
    rows.push_back({.run = finding.run,
                    .kind = finding.kind,
                    .speedup = finding.speedup,
                    .basis = std::string(name_of(finding.basis)),
                    .action = finding.action,
                    .place = finding.place,
                    .evidence = finding.evidence,
                    .loop_match = finding.loop_match});
  }
  return rows;
}

}  // namespace headroom
