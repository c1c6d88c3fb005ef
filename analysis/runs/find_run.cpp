#include "analysis/runs/find_run.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {

std::string find_run(const Tables& tables, const std::string& wanted) {
  const std::vector<RunRow> runs = tables.rows<RunRow>();
  for (const auto column : {&RunRow::run, &RunRow::name}) {
    const auto found = std::ranges::find(runs, wanted, column);
    if (found != runs.end()) return found->run;
  }
  throw InputError("the store has no run '{}'; 'headroom show STORE runs' lists its {}", wanted, runs.size());
}

}  // namespace headroom
